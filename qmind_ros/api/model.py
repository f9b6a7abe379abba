"""A trained model and its scores, as a Python program or a notebook sees them."""

from collections.abc import Sequence
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qmind_ros.api.arguments import PathLike, Paths, Places, as_path, as_sources, as_values
from qmind_ros.api.belief import RunningBelief
from qmind_ros.bags.outputs import check_output
from qmind_ros.belief.inference import trace_episodes
from qmind_ros.belief.parameters import Ensemble
from qmind_ros.errors import QmindError, listed
from qmind_ros.files import write_together
from qmind_ros.model.model import Model
from qmind_ros.model.storage import load_model, save_model
from qmind_ros.report.assessment import Assessment
from qmind_ros.report.evaluation import evaluate
from qmind_ros.report.page import render_page
from qmind_ros.report.summary import as_json, summarise


class Evaluation:
    """How a model did on labelled episodes."""

    def __init__(self, assessment: Assessment) -> None:
        self._assessment = assessment
        self.cost: float = assessment.scores.cost
        self.accuracy: float = assessment.scores.accuracy
        self.log_loss: float = assessment.scores.log_loss

    @cached_property
    def notes(self) -> list[str]:
        return [*self._assessment.warnings, *self._assessment.notes]

    def to_dict(self) -> dict[str, Any]:
        """All that `qmind evaluate --json` prints."""
        return as_json(self._assessment)

    def save_report(self, path: PathLike) -> None:
        check_output(path := as_path(path, "path"))
        write_together({path: render_page(self._assessment, path.stem)})

    def __repr__(self) -> str:
        return "\n".join([summarise(self._assessment), *(f"note: {each}" for each in self.notes)])


class TrainedModel:
    """What `train`, `fit` and `load` give. Using it never changes it."""

    def __init__(self, model: Model, scores: Evaluation | None = None) -> None:
        self._model = model
        self.scores = scores  # on held-out data; a model file does not keep them
        self.intents: list[str] = [*model.task.intents]  # none with targets
        self.feature_names: list[str] = [*model.layout.feature_names]
        self.rate: float = model.layout.rate
        self.task: str = model.task.text

    def save(self, path: PathLike) -> None:
        check_output(path := as_path(path, "path"))
        save_model(self._model, path)

    def predict(self, x: ArrayLike, targets: Places | None = None) -> np.ndarray:
        """(T, K) the probabilities after each frame of one episode (T, m), NaN where missing.

        With `targets`, which stay where they are, the columns are theirs and then `none`.
        """
        values, ensemble = as_values(x, "x", self.feature_names), self._model.ensemble
        if isinstance(ensemble, Ensemble) and targets is None:
            return trace_episodes(ensemble, [values])[0].probs
        belief = self.start(learn=False)
        return np.array([belief.update(frame, targets) for frame in values])

    def start(
        self, person: str = "", *, memory: PathLike | None = None, learn: bool = True
    ) -> RunningBelief:
        """A belief that takes one frame at a time. It begins with the lessons in `memory`."""
        path = None if memory is None else as_path(memory, "memory")
        return RunningBelief(self._model, str(person), path, learn)

    def evaluate(self, bags: Paths, *, msg: Paths = ()) -> Evaluation:
        if not (sources := as_sources(bags, msg)):
            raise QmindError("No bag was given.")
        return Evaluation(evaluate(sources, self._model))

    def __repr__(self) -> str:
        facts = "\n".join(f"  {name:<10}{text}" for name, text in self._facts())
        return f"TrainedModel\n{facts}"

    def _repr_html_(self) -> str:
        rows = (f"<tr><th>{name}</th><td>{escape(text)}</td></tr>" for name, text in self._facts())
        scores = f"<pre>{escape(repr(self.scores))}</pre>" if self.scores else ""
        return f"<table>{''.join(rows)}</table>{scores}"

    def _facts(self) -> Sequence[tuple[str, str]]:
        return [
            ("Intents", listed(self.intents, most=12) or "the targets that are present, and none"),
            ("Features", f"{listed(self.feature_names)}, at {self.rate:g} Hz"),
            ("Actions", listed(self._model.task.decision.actions, most=12)),
            ("Variant", str(self._model.training.get("chosen", "not recorded"))),
        ]


def load(path: PathLike) -> TrainedModel:
    """A model file of any release."""
    return TrainedModel(load_model(as_path(path, "path")))
