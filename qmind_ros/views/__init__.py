"""Beliefs and decisions as panels, for rviz and the terminal."""
