import os
from pathlib import Path

import pytest
from hypothesis import settings

# Set before any node starts, so that no test can reach a robot on the same network.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ.pop("ROS_STATIC_PEERS", None)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of other people's recordings, which the repository does not hold."""
    folder = os.environ.get("QMIND_DATA", "")
    if not folder or not Path(folder).is_dir():
        pytest.skip("QMIND_DATA does not name the folder of real data")
    return Path(folder)
