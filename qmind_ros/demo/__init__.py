"""A simulated person, and the run that shows it."""
