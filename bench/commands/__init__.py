"""One module for each subcommand of bench/run.

A module has a docstring, `add_arguments(parser)` and `run(arguments)`. It imports only the standard
library, and runs peers with `support.python_with`.
"""
