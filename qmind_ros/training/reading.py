"""Reading the training bags side by side. With no kernel imported, a process starts quickly."""

from pathlib import Path

from qmind_ros.bags.dialogues import read_dialogues
from qmind_ros.bags.label_file import label_path
from qmind_ros.bags.recording import Recording, read_recording
from qmind_ros.bags.source import BagSource, storage_files
from qmind_ros.decision.answers import Dialogue
from qmind_ros.model.task import Task
from qmind_ros.sensing.layout import Layout
from qmind_ros.training.workers import Stage, Workers

READING = Stage("Reading the bags", 0.0, 0.1)
PROCESS_BYTES = 16 * 1024**2  # of bags; less is read before another process could start


def read_bags(
    sources: list[BagSource], task: Task, layout: Layout, workers: Workers
) -> tuple[list[Recording], list[Dialogue]]:
    files: list[Path] = []
    for source in sources:
        files += storage_files(source.path) if source.path.is_dir() else [source.path]
    large = sum(file.stat().st_size for file in files) > PROCESS_BYTES
    files += [label_path(source.path) for source in sources]
    results = workers.read(_read_bag, [(s, task, layout) for s in sources], READING, files, large)
    return [each for each, _ in results], [each for _, many in results for each in many]


def _read_bag(source: BagSource, task: Task, layout: Layout) -> tuple[Recording, list[Dialogue]]:
    recording = read_recording(source, task, layout)
    return recording, read_dialogues(source, task, recording)
