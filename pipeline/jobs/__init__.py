"""Run the commands that need no package of their own, one module a command."""
