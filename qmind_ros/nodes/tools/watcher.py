"""Shows what the monitor node draws, in a terminal."""

import time
from contextlib import nullcontext

from rclpy.node import Node
from rich.console import Console
from rich.live import Live
from rich.text import Text

from qmind_ros.nodes.board_feed import BoardFeed
from qmind_ros.nodes.runtime import spin, wall_timer
from qmind_ros.nodes.tools.terminal import DISCOVERY_SECONDS, missing_publisher, single_keys
from qmind_ros.views.panels import Board, Panel
from qmind_ros.views.terminal import draw_panels, status_line

REFRESH_SECONDS = 0.1


def watch(node: Node) -> None:
    """Until Ctrl-C. Where the output is a file or a pipe, it prints a line for each change."""
    feed = BoardFeed(node, Board())
    feed.start()
    console = Console()
    started = time.monotonic()

    def idle_text() -> str:
        if time.monotonic() - started < DISCOVERY_SECONDS:
            return "Waiting for a person."
        return missing_publisher(node, "belief", "qmind_ros/msg/Belief") or "Waiting for a person."

    # Keys that were echoed would break the picture up.
    silent_keys = single_keys() if console.is_interactive else nullcontext()
    with silent_keys, Live(console=console, auto_refresh=False, transient=True) as live:
        log = _ChangeLog()

        def refresh() -> None:
            panels = feed.panels()
            if console.is_interactive:
                live.update(draw_panels(panels) if panels else Text(idle_text()), refresh=True)
            else:
                log.write(panels, "" if panels else idle_text())

        wall_timer(node, REFRESH_SECONDS, refresh)
        spin(node)


class _ChangeLog:
    def __init__(self) -> None:
        self._said: set[object] = set()

    def write(self, panels: list[Panel], idle_text: str) -> None:
        lines: dict[object, str] = {
            (panel.person, panel.state, panel.detail, *panel.shown_intents(1)): status_line(panel)
            for panel in panels
        } or {idle_text: idle_text}
        for key, line in lines.items():
            if key not in self._said:
                print(line, flush=True)
        self._said = set(lines)
