"""From frames to beliefs: guard, encoder, evidence, filter and calibration, in that order."""
