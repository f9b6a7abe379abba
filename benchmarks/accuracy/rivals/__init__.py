"""The models that a user might choose in place of ours, on the seven people sets."""
