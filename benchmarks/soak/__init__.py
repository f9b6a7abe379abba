"""A long run of the real nodes on loopback, with people coming and going, and faults."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "test"))
