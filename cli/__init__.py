"""The `genretag` command, with one module per subcommand.

A command function's docstring is its `--help` text. Commands import their dependencies inside the
function, which keeps start-up fast.
"""
