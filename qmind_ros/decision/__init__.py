"""From a belief to watching, asking or acting."""
