"""Runs the commands of a documentation page in a deployment, and checks the output it shows."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from harness.output_matching import matches_output
from harness.servers import find_free_port

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SERVICES = ("worker", "scheduler", "serve")
COMMAND_TIMEOUT_SECONDS = 180


def extract_code_blocks(page, *languages):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [text for language, text in blocks if language in languages]


def extract_commands(page):
    """Yield each shell command of `page`, with the output that the page shows for it."""
    for text in extract_code_blocks(page, "sh", "console"):
        text = text.replace("\\\n", "")
        parts = re.split(r"^\$ ", text, flags=re.MULTILINE)[1:] or text.splitlines()
        for line, _, shown_output in (part.partition("\n") for part in parts if part.strip()):
            yield line, shown_output


def extract_options(text):
    """Return the options that `text` mentions, each as a whole word."""
    return set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", text))


def strip_comment(line):
    return line.partition("#")[0].strip()


class DocsRunner:
    def __init__(self, deployment, working_directory, substitutions=()):
        """`substitutions` maps the docs' example hosts and paths to real ones."""
        self._deployment = deployment
        self._working_directory = working_directory
        self._substitutions = dict(substitutions)

    def run_page(self, path):
        """Run the page's `genretag` and `curl` commands, then its Python blocks.

        `export` sets a variable, and `cat` creates the file with the content shown.

        Returns:
            The standard output of each command and each Python block, by its text.

        Raises:
            AssertionError: A command failed, or its output differs from the output shown.
        """
        page, outputs = ROOT / path, {}
        for line, shown_output in extract_commands(page):
            words = shlex.split(self._apply_substitutions(line), comments=True)
            if words[0] == "export":
                self._deployment.environment.update([words[1].split("=", 1)])
            elif words[0] == "cat":
                (self._working_directory / words[1]).write_text(shown_output)
            elif words[0] == "genretag" and words[1] in SERVICES:
                assert not shown_output.strip(), f"Cannot check the output of the service {line}"
                self._start_service(words[1], [word for word in words[2:] if word != "&"])
            elif words[0] in ("genretag", "curl"):
                outputs[strip_comment(line)] = self.run_command(line, shown_output)
        for code in extract_code_blocks(page, "python"):
            outputs[code] = self._run_process(sys.executable, "-c", self._apply_substitutions(code))
        return outputs

    def run_command(self, line, shown_output=""):
        """Run the shell command `line` and return its standard output.

        If `shown_output` is not empty, standard error is merged into the output, as in a terminal,
        and the result must match it. `harness.output_matching` defines a match.
        """
        command = "bash", "-c", self._apply_substitutions(line)
        if not (expected := self._apply_substitutions(shown_output).strip()):
            return self._run_process(*command)
        actual = self._run_process(*command, stderr=subprocess.STDOUT)
        assert matches_output(expected, actual), (
            f"The output of `{line}` differs from the docs.\n"
            f"Documented:\n{expected}\nActual:\n{actual}"
        )
        return actual

    def _start_service(self, name, options):
        if name == "serve":
            self._substitutions["localhost:8000"] = self._deployment.serve(*options)
        else:
            port = find_free_port()
            options = [port if word.isdigit() else word for word in options]
            service = self._deployment.start("genretag", name, *options, ready=False)
            service.port = port if port in options else service.port
            service.wait_until_ready()

    def _apply_substitutions(self, text):
        for example, replacement in self._substitutions.items():
            text = text.replace(example, replacement)
        return text

    def _run_process(self, *command, stderr=subprocess.PIPE):
        completed = subprocess.run(
            command,
            cwd=self._working_directory,
            env=self._deployment.environment,
            stdout=subprocess.PIPE,
            stderr=stderr,
            encoding="utf-8",
            timeout=COMMAND_TIMEOUT_SECONDS,
        )
        errors = completed.stdout if stderr == subprocess.STDOUT else completed.stderr
        assert completed.returncode == 0, f"{command[-1]}\n{errors}"
        assert "Traceback" not in errors, f"{command[-1]}\n{errors}"
        return completed.stdout
