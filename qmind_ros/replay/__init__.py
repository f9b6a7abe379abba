"""A bag through a model, into a table or a bag."""
