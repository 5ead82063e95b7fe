"""The subcommands. Each calls the function of the same name in the package."""
