"""Reading and writing bags and their labels."""
