"""How long a lesson and a frame take, and how much memory, as outcomes pile up.

python -m benchmarks.speed.learning
"""

import resource
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.append(str(Path(__file__).parents[2] / "test"))

import numpy as np
from support.models import INTENTS, reach, small_model

from benchmarks.timing import print_table
from qmind_ros.belief.memory import LESSON_FRAMES, MOST_ROWS, Lesson, Memory
from qmind_ros.belief.parameters import KEY_WIDTH
from qmind_ros.decision.events import Outcome
from qmind_ros.model.learning import Learner
from qmind_ros.model.storage import load_model
from qmind_ros.model.tracker import Tracker
from qmind_ros.sensing.frames import EpisodeEnd, Frame

MARKS = (1, 100, 1000, 10_000)


def outcome_rows(folder: Path) -> Iterator[list[str]]:
    """Each visitor makes ten reaches. Times are the CPU's, since the row before."""
    model, random = load_model(small_model(folder).model), np.random.default_rng(0)
    tracker = Tracker(model, learner := Learner(model, Memory()))
    frames, lessons = [], []
    for episode in range(1, MARKS[-1] + 1):
        person, start_ns = str(episode // 10), episode * 10**10
        for number, values in enumerate(reach(random, episode % 3).tolist()):
            began = time.thread_time()
            tracker.update(Frame(start_ns + number * 50_000_000, person, episode, values))
            frames.append(time.thread_time() - began)
        tracker.update(EpisodeEnd(start_ns, person, episode))
        began = time.thread_time()
        learner.hear(Outcome(0, person, intent=INTENTS[episode % 3]), start_ns + 2 * 10**9)
        lessons.append(time.thread_time() - began)
        del frames[:-2000]
        if episode in MARKS:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
            times = (f"{1e3 * each:.1f} ms" for each in np.quantile(lessons, [0.5, 0.99, 1]))
            yield [f"{episode:,}", f"{1e6 * np.median(frames):.0f} µs", *times, f"{peak:.0f} MB"]
            frames, lessons = [], []


def intent_rows() -> Iterator[list[object]]:
    random, shape = np.random.default_rng(0), (MOST_ROWS // LESSON_FRAMES, LESSON_FRAMES)
    keys = np.float32(random.normal(0, KEY_WIDTH**-0.5, (*shape, 1, KEY_WIDTH)) + 0.1)
    keys /= np.linalg.norm(keys, axis=3, keepdims=True)
    for intents in (3, 16, 64):
        probs, seconds = random.dirichlet(np.ones(intents), shape), []
        lessons = [*map(Lesson, "a" * len(keys), keys, probs, probs > 1 / intents)]
        for _ in range(9):
            began = time.thread_time()
            Memory(lessons)
            seconds.append(time.thread_time() - began)
        yield [intents, f"{1e3 * np.median(seconds):.1f} ms"]


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        header = ["Outcomes", "A frame", "A lesson: median", "p99", "longest", "Peak memory"]
        print_table(header, outcome_rows(Path(scratch)))
    print_table(["Intents", "A lesson, with the memory full"], intent_rows())
