"""From a CSV log to a bag."""
