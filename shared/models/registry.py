"""Publishes, verifies and promotes model versions."""

import json
import re
import uuid
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from genretag.shared.errors import AccessDeniedError, GenretagError, UnavailableError, VersionError
from genretag.shared.hashing import compute_sha256
from genretag.shared.manifest import (
    MODEL_FORMAT,
    Manifest,
    ModelVersion,
    parse_manifest,
    serialize_manifest,
)
from genretag.shared.models.stores import open_store

MANIFEST_FILE = "manifest.json"
CHECKSUM_FILE = "manifest.sha256"
PRODUCTION_FILE = "production.json"
MIN_FORMAT = 2
NO_PRODUCTION_MESSAGE = (
    "No model is in production. Run `genretag models starter --promote`, "
    "or `genretag train SOURCE --promote`."
)


class ProductionState(NamedTuple):
    """The content of `PRODUCTION_FILE`."""

    history: list[str]
    """The versions promoted and not rolled back. The last one is in production."""
    withdrawn: str | None = None
    """The version that a rollback withdrew, until the songs that it tagged are queued."""


class Registry:
    """The model versions and the promotion history that are stored at a URL."""

    def __init__(self, url: str) -> None:
        self._store = open_store(url)

    def list_versions(self) -> list[str]:
        """Return the names of the published versions, those with a manifest, oldest first."""
        return [
            f"v{number}" for number in sorted(self._list_version_numbers(re.escape(MANIFEST_FILE)))
        ]

    def publish_version(self, manifest: Manifest, files: dict[str, bytes]) -> str:
        """Store `files`, then `manifest`, as a new version. Return its name.

        If a write fails, the objects that were written are deleted.
        """
        content = serialize_manifest(manifest)
        files = files | {CHECKSUM_FILE: compute_sha256(content).encode(), MANIFEST_FILE: content}
        name, claim_key = self._reserve_name()
        try:
            for file_name, data in files.items():
                self._store.write_object(f"{name}/{file_name}", data)
        except BaseException:
            with suppress(UnavailableError, OSError):
                for file_name in reversed(files):  # the manifest first: it publishes the others
                    self._store.delete_object(f"{name}/{file_name}")
            raise
        finally:
            with suppress(UnavailableError, OSError):
                self._store.delete_object(claim_key)
        return name

    def read_metadata(self, ref: str) -> ModelVersion:
        """Return the version `ref` without its files. Raise `VersionError` if it is unusable."""
        name = self.resolve_name(ref)
        content = self._store.read_object(f"{name}/{MANIFEST_FILE}")
        if content is None:
            raise VersionError(
                f"There is no model {name}. `genretag models list` lists the versions."
            )
        try:
            if (model_format := json.loads(content)["format"]) > MODEL_FORMAT:
                raise VersionError(
                    f"Model {name} has format {model_format}; the newest supported format is "
                    f"{MODEL_FORMAT}. Upgrade genretag."
                )
            if model_format < MIN_FORMAT:
                raise VersionError(
                    f"Model {name} has format {model_format}, from an unreleased build; the "
                    f"oldest supported format is {MIN_FORMAT}. Train it again."
                )
            version = ModelVersion(name, compute_sha256(content), parse_manifest(content))
        except (ValueError, KeyError, TypeError):
            raise VersionError(f"Model {name} has a corrupt manifest. Train it again.") from None
        if self._read_checksum(name) not in (None, version.digest.encode()):
            raise VersionError(
                f"Model {name} is corrupt: {MANIFEST_FILE} doesn't match its SHA-256. Restore the "
                "file, or train it again."
            )
        return version

    def _read_checksum(self, name: str) -> bytes | None:
        """Return the SHA-256 of a manifest. A version of release 0.1.0 has none until promoted."""
        try:
            return self._store.read_object(f"{name}/{CHECKSUM_FILE}")
        except AccessDeniedError:
            return None

    def fetch_version(self, ref: str) -> ModelVersion:
        """Return the version `ref` with its files, each verified against the manifest."""
        version = self.read_metadata(ref)
        return replace(
            version, files={f: self.read_file(version, f) for f in version.manifest.files}
        )

    def read_file(self, version: ModelVersion, file_name: str) -> bytes:
        """Return one file of `version`. Raise `VersionError` if it is missing or corrupt."""
        is_valid_name = re.fullmatch(r"\w[\w.-]*", file_name)
        data = self._store.read_object(f"{version.name}/{file_name}") if is_valid_name else None
        if data is None or compute_sha256(data) != version.manifest.files[file_name]:
            problem = "is missing" if data is None else "doesn't match its SHA-256"
            raise VersionError(
                f"Model {version.name} is corrupt: {file_name} {problem}. Train it again."
            )
        return data

    def read_production_state(self) -> ProductionState:
        """Return the promotion history. Raise `VersionError` if its file is empty or corrupt."""
        if (content := self._store.read_object(PRODUCTION_FILE)) is None:
            return ProductionState([])
        with suppress(ValueError, KeyError, TypeError):
            fields = json.loads(content)
            history, withdrawn = list(fields["history"]), fields.get("withdrawn")
            names = [*history, withdrawn] if withdrawn else history
            if history and all(re.fullmatch(r"v[0-9]+", name) for name in names):
                return ProductionState(history, withdrawn)
        raise VersionError(
            f"The registry's {PRODUCTION_FILE} is corrupt. Delete it and promote a version."
        )

    def get_production_name(self) -> str | None:
        """Return the name of the production version, or None if there is none."""
        return next(reversed(self.read_production_state().history), None)

    def read_production_metadata(self) -> ModelVersion | None:
        """Return the production version without its files, or None if there is none."""
        name = self.get_production_name()
        return self.read_metadata(name) if name else None

    def get_production_digest(self) -> str | None:
        """Return the digest of the production version, or None if there is none."""
        version = self.read_production_metadata()
        return version.digest if version else None

    def promote_version(self, version: ModelVersion) -> None:
        """Make `version` the production version, unless it already is."""
        history = self.read_production_state().history
        if self._read_checksum(version.name) is None:
            self._store.write_object(f"{version.name}/{CHECKSUM_FILE}", version.digest.encode())
        if history[-1:] != [version.name]:
            self._write_production_state(ProductionState([*history, version.name]))

    def roll_back_production(self) -> tuple[ModelVersion, str]:
        """Undo the last promotion. Return the restored version and the withdrawn one's name.

        Until `complete_rollback` is called, further calls return the same and change nothing.
        """
        history, withdrawn = self.read_production_state()
        if withdrawn:
            return self.fetch_version(history[-1]), withdrawn
        if len(history) < 2:
            raise GenretagError(
                "No earlier version was in production. Promote one by name, or restore the "
                "starter with `genretag models starter --promote --force`."
            )
        restored = self.fetch_version(history[-2])
        self._write_production_state(ProductionState(history[:-1], withdrawn=history[-1]))
        return restored, history[-1]

    def complete_rollback(self, withdrawn_name: str) -> None:
        """Record that the songs tagged by the version `withdrawn_name` are queued."""
        if (state := self.read_production_state()).withdrawn == withdrawn_name:
            self._write_production_state(ProductionState(state.history))

    def _write_production_state(self, state: ProductionState) -> None:
        fields = {name: value for name, value in state._asdict().items() if value}
        self._store.write_object(PRODUCTION_FILE, json.dumps(fields).encode())

    def resolve_name(self, ref: str) -> str:
        """Return the canonical name, such as `v3`, for `ref`: `v3`, `V3`, `3` or `production`."""
        ref = ref.strip().lower()
        if ref == "production":
            if not (name := self.get_production_name()):
                raise VersionError(NO_PRODUCTION_MESSAGE)
            ref = name
        if not (match := re.fullmatch(r"v?([0-9]+)", ref)):
            raise VersionError(
                f"There is no model {ref!r}. Expected a name such as v3, or production."
            )
        return f"v{int(match[1])}"

    def _list_version_numbers(self, file_pattern: str) -> set[int]:
        matches = (
            re.fullmatch(rf"v([0-9]+)/{file_pattern}", key) for key in self._store.list_keys("v")
        )
        return {int(match[1]) for match in matches if match}

    def _reserve_name(self) -> tuple[str, str]:
        """Reserve the next unused version name. Return it and the key of its claim marker.

        A process owns a name if its marker is the only key under that name. This requires
        consistent listings but no conditional write, which some object stores ignore.
        """
        import tenacity  # imported lazily: tests/gpu imports this package without it

        @tenacity.retry(
            retry=tenacity.retry_if_exception_type(tenacity.TryAgain),
            wait=tenacity.wait_random(0, 0.2),
        )
        def claim_next_name() -> tuple[str, str]:
            name = f"v{max(self._list_version_numbers('.+'), default=0) + 1}"
            claim_key = f"{name}/claim-{uuid.uuid4().hex}"
            self._store.write_object(claim_key, b"")
            if self._store.list_keys(f"{name}/") == [claim_key]:
                return name, claim_key
            self._store.delete_object(claim_key)
            raise tenacity.TryAgain

        return claim_next_name()
