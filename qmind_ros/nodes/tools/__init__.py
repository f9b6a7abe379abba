"""The terminal tools and the player."""
