"""The filter and its exact gradient, compiled by numba for each dimension."""
