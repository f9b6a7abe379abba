"""The default trainer's beliefs on the five episodic sets, which the policy benchmarks share."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from benchmarks.people_sets import ASK_COST, NAMES, PeopleSet, load_set, write_bags
from qmind_ros.belief.inference import trace_episodes
from qmind_ros.decision.fit.trials import HeldOut
from qmind_ros.decision.spec import ASK, Asking, DecisionSpec, QuestionSpec
from qmind_ros.files import atomic_write

EPISODIC = NAMES[:5]


class Beliefs(NamedTuple):
    held_out: list[HeldOut]  # the training episodes, from filters that never saw them
    test: list[HeldOut]

    def spec(self, delay_share: float, max_error: float | None = None) -> DecisionSpec:
        """An error costs 1, and a median training episode of delay costs `delay_share`."""
        d = self.test[0].probabilities.shape[1]
        intents = tuple(map(str, range(d)))
        period = self.test[0].elapsed[1]
        median = period * np.median([len(episode.labels) for episode in self.held_out])
        return DecisionSpec(
            intents,
            actions=(*intents, ASK),
            costs=np.vstack([1 - np.eye(d), np.full(d, ASK_COST)]),
            questions=(QuestionSpec(ASK, "?", intents, np.eye(d, dtype=bool)),),
            asking=Asking(cooldown=0, most_asks=2, accuracy=0.95),
            delay_cost=float(delay_share / median),
            max_error=max_error,
        )


def load_beliefs(name: str, seed: int, cache: Path) -> Beliefs:
    """Trains the set, unless `cache` has its beliefs from an earlier run."""
    people, path = load_set(name), cache / f"{name}.{seed}.beliefs.npz"
    if not path.exists():
        held_out, test = _train(people, seed)
        with atomic_write(path) as scratch, scratch.open("wb") as file:
            np.savez(file, held_out=held_out, test=test)
    splits = []
    with np.load(path) as arrays:
        for key, episodes in (("held_out", people.train), ("test", people.test)):
            parts = np.split(arrays[key], np.cumsum([len(e.labels) for e in episodes])[:-1])
            splits.append(
                [
                    HeldOut(np.arange(len(beliefs)) / people.rate, beliefs, e.labels.astype(int))
                    for e, beliefs in zip(episodes, parts, strict=True)
                ]
            )
    return Beliefs(*splits)


def _train(people: PeopleSet, seed: int) -> tuple[np.ndarray, np.ndarray]:
    from qmind_ros.bags.recording import read_recording
    from qmind_ros.model.task import read_task
    from qmind_ros.training.options import TrainOptions
    from qmind_ros.training.trainer import train

    with TemporaryDirectory() as folder:
        bags, task = write_bags(people, Path(folder)), read_task(Path(folder) / "task.yaml")
        training = train(bags["train"], task, TrainOptions(seed))
        # Through the bag, as the model orders its features by name.
        recording = read_recording(*bags["test"], task, training.model.layout)
    (held_out,) = training.held_out
    test = trace_episodes(training.model.ensemble, [each.values for each in recording.episodes])
    return np.concatenate([t.probs for t in held_out]), np.concatenate([t.probs for t in test])
