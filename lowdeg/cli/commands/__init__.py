"""The subcommands. Each module maps their names to functions in `COMMANDS`, and defers slow imports until one runs."""
