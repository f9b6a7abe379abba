"""How well a model reads people: scores, a summary for the terminal, and a page."""
