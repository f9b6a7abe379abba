"""A belief over targets that move, come and go."""
