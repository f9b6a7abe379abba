"""The page's plots, as SVG. They hold none of the user's names: those stay in the page's text."""

import io

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from qmind_ros.report import curves
from qmind_ros.report.assessment import Assessment
from qmind_ros.report.learning_curve import LearningCurve
from qmind_ros.report.scores import ScoredEpisode
from qmind_ros.views.colours import intent_colour

MOST_POINTS = 400  # of one line; a longer episode is drawn as means of neighbouring frames
POINTS_AN_INCH = 72
INK, FAINT, BLUE, ORANGE = "#1F2933", "#7B8794", "#2457D6", "#D55E00"
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "qmind",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": FAINT,
    "axes.labelcolor": INK,
    "grid.color": "#E4E7EB",
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "lines.linewidth": 1.8,
}


def draw_overview(assessment: Assessment) -> dict[str, str]:
    curve = curves.over_time(assessment.frames)
    time_label = "seconds into the episode"
    if assessment.labels_change:
        time_label = "seconds since the episode began or the intent changed"
    with matplotlib.style.context(["default", _STYLE]):
        return {
            "accuracy": _accuracy(curve, time_label, assessment.can_ask),
            "cost": _cost(curve, time_label),
            "reliability": _reliability(curves.reliability(assessment.frames)),
            "trade_off": _trade_off(assessment),
            "learning": _learning(assessment.learning) if assessment.learning else "",
        }


def draw_episode(reading: ScoredEpisode, most_coherence: float) -> str:
    """A strip of the labels, above the beliefs, above the coherence."""
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure(figsize=(4.8, 2.9))
        beliefs = figure.add_axes((0.125, 0.37, 0.85, 0.6), ylim=(-0.02, 1.17), ylabel="belief")
        coherence = figure.add_axes((0.125, 0.15, 0.85, 0.16), xlabel="seconds into the episode")
        seconds = _thin(reading.elapsed)
        marker = "o" if len(seconds) == 1 else ""
        for intent, line in enumerate(_thin(reading.probabilities).T):
            if line.max() > 0.01:
                beliefs.plot(seconds, line, color=intent_colour(intent), marker=marker)
        end = reading.elapsed[-1] or 1.0
        _paint_labels(beliefs, reading, end)
        beliefs.set(xlim=(0, end), xticks=[], yticks=[0, 0.5, 1])
        beliefs.spines["left"].set_bounds(0, 1)
        beliefs.yaxis.set_major_formatter(_percent)
        beliefs.grid()
        coherence.fill_between(seconds, _thin(reading.coherence), color=FAINT, alpha=0.6, lw=0)
        if not most_coherence:
            remark = "none in a classical limit"
            coherence.text(
                0.5, 0.3, remark, transform=coherence.transAxes, ha="center", color=FAINT
            )
        top = float(f"{max(1.1 * most_coherence, 0.1):.2g}")
        coherence.set(xlim=(0, end), ylim=(0, top), yticks=[0, top], ylabel="coherence")
        coherence.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        for axes in (beliefs, coherence):
            axes.yaxis.set_label_coords(-0.115, 0.5)
        return _svg(figure)


def _accuracy(curve: curves.OverTime, time_label: str, can_ask: bool) -> str:
    figure, axes = _plot(time_label, "share of frames", percent="y")
    axes.plot(curve.seconds, curve.accuracy, ".-", color=BLUE, label="likeliest intent is right")
    if can_ask:
        axes.plot(curve.seconds, curve.ask_rate, ".-", color=ORANGE, label="asking is cheapest")
    axes.set_ylim(0, 1.02)
    axes.set_xlim(left=0)
    return _with_legend(figure, axes)


def _cost(curve: curves.OverTime, time_label: str) -> str:
    figure, axes = _plot(time_label, "mean cost")
    axes.plot(curve.seconds, curve.cost, ".-", color=BLUE, label="this model")
    axes.plot(curve.seconds, curve.blind_cost, "--", color=FAINT, lw=1.2, label="with no sensors")
    axes.set_xlim(left=0)
    axes.set_ylim(bottom=min(0.0, curve.cost.min(), curve.blind_cost.min()))
    return _with_legend(figure, axes)


def _reliability(curve: curves.Reliability) -> str:
    figure, axes = _plot("confidence in the likeliest intent", "how often it is right", "xy")
    axes.plot(curve.confidence, curve.accuracy, color=BLUE, label="this model")
    sizes = 8 + 300 * curve.share
    axes.scatter(curve.confidence, curve.accuracy, sizes, color=BLUE, clip_on=False, zorder=3)
    axes.plot([0, 1], [0, 1], color=FAINT, linestyle="--", lw=1.2, label="perfectly calibrated")
    axes.set(xlim=(0, 1), ylim=(0, 1.02))
    return _with_legend(figure, axes)


def _trade_off(assessment: Assessment) -> str:
    figure, axes = _plot("frames at which it asks", "frames with a wrong action", "xy")
    curve, scores = curves.trade_off(assessment.frames), assessment.scores
    axes.plot(*curve, color=BLUE, label="as asking gets cheaper")
    here = scores.ask_rate, scores.error_rate
    axes.plot(*here, "o", color=ORANGE, markersize=8, clip_on=False, label="at the task's costs")
    axes.set(xlim=(0, 1), ylim=(0, max(0.01, 1.08 * max(curve.error_rate[0], here[1]))))
    return _with_legend(figure, axes)


def _learning(curve: LearningCurve) -> str:
    figure, axes = _plot("outcomes heard from this person", "mean cost")
    axes.plot(curve.outcomes, curve.learned_cost, ".-", color=BLUE, label="learning on the job")
    axes.plot(curve.outcomes, curve.trained_cost, "--", color=FAINT, lw=1.2, label="as trained")
    axes.set_xlim(left=0)
    axes.set_ylim(bottom=min(0.0, curve.learned_cost.min(), curve.trained_cost.min()))
    return _with_legend(figure, axes)


def _paint_labels(axes: Axes, reading: ScoredEpisode, end: float) -> None:
    step = -(-len(reading.labels) // MOST_POINTS)
    labels, seconds = reading.labels[::step], reading.elapsed[::step]
    firsts = np.flatnonzero(np.diff(labels, prepend=-2))
    starts = seconds[firsts]
    spans = np.column_stack([starts, np.diff(starts, append=end)])
    colours = [intent_colour(label) if label >= 0 else "none" for label in labels[firsts]]
    axes.broken_barh(spans.tolist(), (1.08, 0.09), facecolors=colours)
    axes.text(-0.012, 0.96, "label", transform=axes.transAxes, ha="right", va="center", color=INK)


def _thin(values: np.ndarray) -> np.ndarray:
    firsts = np.arange(0, len(values), -(-len(values) // MOST_POINTS))
    return (np.add.reduceat(values, firsts).T / np.diff(firsts, append=len(values))).T


def _plot(xlabel: str, ylabel: str, percent: str = "") -> tuple[Figure, Axes]:
    # Fixed margins: a layout engine would draw every figure twice.
    figure = Figure(figsize=(4.8, 3.1))
    axes = figure.add_axes((0.14, 0.14, 0.815, 0.75), xlabel=xlabel, ylabel=ylabel)
    axes.grid()
    for name, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        if name in percent:
            axis.set_major_formatter(_percent)
    return figure, axes


def _percent(share: float, _: float) -> str:
    return f"{100 * share:g}%"


def _with_legend(figure: Figure, axes: Axes) -> str:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1.02), ncols=2, borderaxespad=0, borderpad=0)
    return _svg(figure)


def _svg(figure: Figure) -> str:
    """An <svg> element that takes its size and its font from the page."""
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
    )
    content = text.getvalue().partition("<svg")[2].partition(">")[2]
    width, height = figure.get_size_inches() * POINTS_AN_INCH
    return f'<svg role="img" viewBox="0 0 {width:g} {height:g}">{content}'
