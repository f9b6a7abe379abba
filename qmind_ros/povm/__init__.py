"""The entropy-minimum POVM."""
