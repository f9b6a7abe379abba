"""The task's inputs: from messages to frames, episodes and people."""
