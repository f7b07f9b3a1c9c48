"""doit wiring: task names, dependencies, options and exit codes."""
