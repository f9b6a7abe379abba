"""An assessment as one HTML file, with no scripts and nothing to fetch."""

from collections.abc import Sequence
from typing import NamedTuple

import jinja2
import numpy as np

from qmind_ros.errors import listed
from qmind_ros.report import curves
from qmind_ros.report.ablation import read_ablation
from qmind_ros.report.assessment import Assessment
from qmind_ros.report.scores import ScoredEpisode, Scores
from qmind_ros.report.summary import amount, count, scope
from qmind_ros.views.colours import intent_colour

EXAMPLES = 4  # of the worst episodes; half as many of the best are shown


class Example(NamedTuple):
    reading: ScoredEpisode
    scores: Scores
    intents: list[int]  # that it is labelled with
    plot: str


def render_page(assessment: Assessment, model_name: str) -> bytes:
    # Imported here, so that trainer_node starts without matplotlib.
    from qmind_ros.report.figures import draw_overview

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(amount=amount, counted=count, colour=intent_colour, meant=_meant)
    templates.filters["percent"] = "{:.1%}".format
    worst, best = _examples(assessment)
    page = templates.get_template("page.html").render(
        a=assessment,
        model_name=model_name,
        scope=scope(assessment),
        intents=assessment.columns,
        plots=draw_overview(assessment),
        reliability=curves.reliability(assessment.frames),
        confusion=curves.confusion(assessment.frames),
        shares=assessment.frames.intent_shares(),
        ablation=read_ablation(assessment.model.training),
        worst=worst,
        best=best,
    )
    return page.encode(errors="replace")


def _meant(labels: np.ndarray, names: Sequence[str]) -> str:
    return listed([names[code] for code in dict.fromkeys(labels.tolist()) if code >= 0])


def _examples(assessment: Assessment) -> tuple[list[Example], list[Example]]:
    from qmind_ros.report.figures import draw_episode

    frames, readings = assessment.frames, assessment.readings
    order = frames.worst_first()
    cut = min(EXAMPLES, (len(order) + 1) // 2)
    worst, best = order[:cut], order[cut:][::-1][: EXAMPLES // 2]
    most_coherence = max(readings[index].coherence.max() for index in [*worst, *best])

    def example(index: int) -> Example:
        rows = slice(*np.searchsorted(frames.reading, [index, index + 1]))
        intents = list(dict.fromkeys(frames.labels[rows].tolist()))
        plot = draw_episode(readings[index], most_coherence)
        return Example(readings[index], frames.scores(rows), intents, plot)

    return [*map(example, worst)], [*map(example, best)]
