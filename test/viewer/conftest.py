import pytest
from support.commands import here, qmind, start_qmind, trained  # noqa: F401


@pytest.fixture
def view(start_qmind):  # noqa: F811
    """Starts `qmind view`, and gives its process and its address."""
    started = []

    def start(arguments):
        started.append(process := start_qmind(f"view {arguments} --no-browser"))
        line = process.stdout.readline()
        assert line.startswith("Open http://127.0.0.1:"), process.stderr.read()
        return process, line.split()[1]

    yield start
    for process in started:
        process.terminate()
        assert "Traceback" not in process.communicate(timeout=30)[1]
