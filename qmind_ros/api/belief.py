"""What the two nodes do, one frame at a time, for a Python program."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from qmind_ros.api.arguments import PathLike, Places, as_path, as_targets, as_values
from qmind_ros.belief.estimate import Estimate, Targets
from qmind_ros.belief.memory import Memory
from qmind_ros.belief.targets.parameters import NONE
from qmind_ros.decision.events import OPEN, Answer, Commitment, Decision, Event, Outcome, Question
from qmind_ros.errors import QmindError, suggest
from qmind_ros.model.learning import Learner
from qmind_ros.model.memory_file import load_memory, save_memory
from qmind_ros.model.model import Model
from qmind_ros.model.tracker import Tracker
from qmind_ros.sensing.frames import SECOND, EpisodeEnd, Frame


class RunningBelief:
    """One person at a time, whose frames come at the model's rate."""

    def __init__(self, model: Model, person: str, memory: Path | None, learn: bool) -> None:
        self.person = person
        self.decision: Decision | None = None  # at the latest frame
        self.question: Question | None = None  # while it is open
        self._model = model
        self._learner = Learner(model, load_memory(memory, model) if memory else Memory())
        self._tracker = Tracker(model, self._learner if learn else None)
        self._decider = model.make_decider()
        self._estimate: Estimate | None = None
        self._episode, self._frames, self._start_ns, self._now_ns = 1, 0, SECOND, SECOND

    def __repr__(self) -> str:
        if not (self._estimate and self.decision):
            return "<RunningBelief before its first frame>"
        shares = zip(self.intents, self._estimate.probabilities, strict=True)
        beliefs = ", ".join(f"{name} {share:.2f}" for name, share in shares)
        return f"<RunningBelief {self.decision.state}: {beliefs}>"

    @property
    def intents(self) -> tuple[str, ...]:
        """What the latest probabilities are of. With targets: their ids, and `none`."""
        targets = self._estimate.targets if self._estimate else None
        return self._model.task.intents or (*(targets.ids if targets else ()), NONE)

    @property
    def coherence(self) -> float:
        return self._estimate.coherence if self._estimate else 0.0

    @property
    def familiarity(self) -> float:
        return self._estimate.familiarity if self._estimate else 1.0

    @property
    def commitment(self) -> Commitment | None:
        """The one that stands."""
        return self._decider.ledger.standing.get(self.person)

    def update(self, frame: ArrayLike, targets: Places | None = None) -> np.ndarray:
        """Take a frame (m,), NaN where missing, and give the probability of each of `intents`."""
        layout = self._model.layout
        values = as_values(frame, "A frame", layout.feature_names, axes=1).tolist()
        present = self._targets(targets)
        self._now_ns = self._start_ns + round(self._frames * SECOND / layout.rate)
        self._frames += 1
        frame_event = Frame(self._now_ns, self.person, self._episode, values, targets=present)
        self._estimate = self._tracker.update(frame_event)
        self._hear(self._decider.on_estimate(self._estimate, self._now_ns))
        return np.array(self._estimate.probabilities)

    def answer(self, option: str) -> None:
        """Answer the open question. As on a robot, that counts from the next frame."""
        if (question := self.question) is None:
            raise QmindError("No question is open.")
        answer = Answer(self._now_ns, question.id, self.person, str(option))
        if self._decider.on_answer(answer, self._now_ns):
            raise QmindError(f"'{option}' is no option. {suggest(str(option), question.options)}")

    def outcome(self, intent: str = "", wrong: bool = False) -> None:
        """Say how the latest episode went. With no arguments, this confirms its commitment."""
        intent, known = str(intent), self._model.task.intents
        if intent and known and intent not in known:
            raise QmindError(f"'{intent}' is not an intent. {suggest(intent, known)}")
        outcome = Outcome(self._now_ns, self.person, 0, intent, wrong)
        self._learner.hear(outcome, self._now_ns)
        self._hear(self._decider.on_outcome(outcome, self._now_ns))

    def next_episode(self, person: str | None = None) -> None:
        """End the episode. The next frame begins another, of this `person` or else the same."""
        if self._frames:
            last = self._tracker.update(EpisodeEnd(self._now_ns, self.person, self._episode))
            self._hear(self._decider.on_estimate(last, self._now_ns))
            self._start_ns = self._now_ns + round(self._model.task.sensing.episode_gap * SECOND)
            self._episode, self._frames = self._episode + 1, 0
        self.person = self.person if person is None else str(person)

    def save_memory(self, path: PathLike) -> None:
        """Write what has been learned, as the memory file that `belief_node` and `start` read."""
        path = as_path(path, "path")
        if path.exists():
            load_memory(path, self._model)  # any other file is refused, and so left whole
        save_memory(self._learner.memory, self._model, path)

    def _targets(self, given: Places | None) -> Targets | None:
        if (spec := self._model.task.sensing.targets) is None:
            if given is not None:
                raise QmindError("This model has fixed intents, and takes no targets.")
            return None
        if given is None and not spec.places:
            raise QmindError("This model needs `targets`: the x, y and z of each, by its id.")
        return as_targets(dict(spec.places) if given is None else given)

    def _hear(self, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, Decision):
                self.decision = event
            if isinstance(event, Question):
                self.question = event if event.state == OPEN else None
            if isinstance(event, Commitment | Question):
                self._learner.hear(event, self._now_ns)
