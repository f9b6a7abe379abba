"""Fitting, selection, scores and the report."""
