"""Panels as terminal text."""

from collections.abc import Sequence

from rich.bar import Bar
from rich.console import Group, RenderableType
from rich.panel import Panel as Box
from rich.table import Table
from rich.text import Text

from qmind_ros.decision.events import ENDED, STALE
from qmind_ros.views.colours import intent_colour, state_colours
from qmind_ros.views.panels import HISTORY_SECONDS, Panel, one_line

MOST_BARS = 12
_WIDTH = 78
_SPARKS = "▁▂▃▄▅▆▇█"
_SPARK_COUNT = 20
_GREY = "grey50"


def draw_panels(panels: Sequence[Panel]) -> RenderableType:
    return Group(*map(_draw, panels))


def status_line(panel: Panel) -> str:
    """A panel in one line, for output that is not a terminal."""
    (best,) = panel.shown_intents(1)
    who = f"{panel.person}: " if panel.person else ""
    detail = f" {panel.detail}" if panel.detail else ""
    belief = f"{panel.intents[best]} {panel.probabilities[best]:.0%}"
    return one_line(f"{who}{panel.state}{detail} ({belief})", 200)


def _draw(panel: Panel) -> RenderableType:
    ink, ground = state_colours(panel.state)
    banner = Text(no_wrap=True, overflow="ellipsis")
    banner.append(one_line(f" {panel.state.upper()} ", 20), f"bold {ink} on {ground}")
    banner.append(f" {one_line(panel.detail, _WIDTH)}", "bold")
    reason = Text(one_line(panel.reason, _WIDTH - 4), "dim", no_wrap=True)
    lines: list[RenderableType] = [banner, _bars(panel), reason]
    if panel.missing_inputs:
        lines.append(Text(one_line(f"missing: {', '.join(panel.missing_inputs)}", 200), "bold"))
    title = Text(one_line(panel.person, 40)) if panel.person else None
    return Box(Group(*lines), title=title, title_align="left", width=_WIDTH, border_style=_GREY)


def _bars(panel: Panel) -> Table:
    table = Table.grid(padding=(0, 1), expand=True)
    table.add_column(no_wrap=True)
    table.add_column(ratio=1)
    table.add_column(justify="right", width=5)
    table.add_column(width=_SPARK_COUNT, no_wrap=True)
    for z in panel.shown_intents(MOST_BARS):
        colour = _GREY if panel.state in (STALE, ENDED) else intent_colour(z)
        p = panel.probabilities[z]
        name = Text(one_line(panel.intents[z], 24))
        table.add_row(name, Bar(1, 0, p, color=colour), f"{p:.0%}", Text(_sparks(panel, z), colour))
    table.add_row(
        "coherence",
        Bar(1, 0, max(0.0, panel.coherence_share), color=_GREY),
        f"{panel.coherence:.2f}",
        f"last {HISTORY_SECONDS:g} s".rjust(_SPARK_COUNT),
        style="dim",
    )
    return table


def _sparks(panel: Panel, intent: int) -> str:
    """The history of one probability, with the present at the right."""
    cells, now = [" "] * _SPARK_COUNT, panel.history[-1][0]
    for then, probabilities in panel.history:
        age = int((now - then) / HISTORY_SECONDS * _SPARK_COUNT)
        if age < _SPARK_COUNT:
            cells[-1 - age] = _SPARKS[round(probabilities[intent] * (len(_SPARKS) - 1))]
    return "".join(cells)
