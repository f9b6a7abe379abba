"""Hilbert space models (HSM) of answers that depend on the order of the questions."""
