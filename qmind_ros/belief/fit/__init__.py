"""How the parts of a belief are learned. None of this runs on the robot."""
