"""The `qmind` command."""
