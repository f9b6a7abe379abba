"""The storage files of bags."""
