"""Targets and cues: reading them, naming the targets, and bringing all into one frame."""
