"""Task, filter and policy as one thing, and the file that holds them."""
