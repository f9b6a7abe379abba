"""Plays a bag to the running nodes, and shows what they make of it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from qmind_ros.bags.reader import Bag
from qmind_ros.decision import events
from qmind_ros.demo.processes import NAMESPACE, Nodes
from qmind_ros.demo.recording import PAUSE_SECONDS, Trial
from qmind_ros.demo.respondent import Respondent
from qmind_ros.demo.results import DemoResult, result_at
from qmind_ros.errors import QmindError
from qmind_ros.messages.results import read_event
from qmind_ros.msg import Commitment, Outcome
from qmind_ros.nodes.board_feed import BoardFeed
from qmind_ros.nodes.runtime import LATCHED, RELIABLE, wall_timer
from qmind_ros.nodes.tools.lockstep import PATIENCE_SECONDS, Lockstep
from qmind_ros.nodes.tools.player import Player
from qmind_ros.nodes.tools.terminal import tool_node
from qmind_ros.views.panels import Board
from qmind_ros.views.terminal import draw_panels, status_line

_REFRESH_SECONDS = 0.05
_REPORT_NS = round(PAUSE_SECONDS / 2 * 1e9)  # after a trial's end, when its result is printed
_STYLES = {"right": "bold", "wrong": "bold red", "undecided": "bold yellow"}


def show(
    path: Path,
    trials: Sequence[Trial],
    nodes: Nodes,
    console: Console,
    speed: float,
    tells: bool = False,
) -> list[DemoResult]:
    """If it `tells`, the robot reports each trial's outcome."""
    results = [DemoResult(trial) for trial in trials]
    with tool_node("demo", NAMESPACE) as node, Bag(path) as bag:
        out = Lockstep(node, nodes.check)
        player = Player(out, bag, speed)
        with Live(Text("Waiting for the nodes."), console=console, transient=True) as live:
            scene = _Scene(node, player, results, live, tells)
            player.wait_for_listeners(player.topics, [f"{NAMESPACE}/decision_node"])
            if not out.wait(PATIENCE_SECONDS, lambda: scene.is_connected):
                raise QmindError(f"decision_node did not start. See {nodes.log('decision_node')}.")
            player.play(tail=PAUSE_SECONDS)
    return results


class _Scene:
    def __init__(
        self, node: Any, player: Player, results: list[DemoResult], live: Live, tells: bool
    ) -> None:
        self._player, self._results, self._live = player, results, live
        self._reported = 0
        self._outcomes = node.create_publisher(Outcome, "outcome", RELIABLE) if tells else None
        self._last_status: tuple[str, str] | None = None
        self._feed = BoardFeed(node, Board())
        self._feed.start()
        self._respondent, self._hears_beliefs = Respondent(node, self._reply), False
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, RELIABLE)
        node.create_subscription(Commitment, "commitment", self._on_commitment, LATCHED)
        wall_timer(node, _REFRESH_SECONDS, self._refresh)

    @property
    def is_connected(self) -> bool:
        return self._hears_beliefs and self._respondent.is_heard

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        """The nodes may find each other a second after they have found us."""
        own = (status for status in message.status if status.name.endswith("decisions"))
        self._hears_beliefs |= any(status.level != status.ERROR for status in own)

    def _reply(self, question: events.Question) -> str:
        result = result_at(self._results, question.stamp_ns)
        result.asked = True
        meant = result.trial.plan.intent
        return meant if meant in question.options else question.options[-1]

    def _on_commitment(self, message: Commitment) -> None:
        commitment = read_event(events.Commitment, message)
        result = result_at(self._results, commitment.stamp_ns)
        is_earlier = commitment.stamp_ns < result.trial.start_ns or (
            commitment.retracted and commitment.id not in {each.id for each in result.commitments}
        )
        if not is_earlier:
            result.commitments.append(commitment)

    def _refresh(self) -> None:
        if (now_ns := self._player.now_ns) is None:
            return
        self._respondent.tick(now_ns)
        for result in self._results[self._reported :]:
            if now_ns >= result.trial.end_ns + _REPORT_NS:
                self._reported += 1
                if self._outcomes:
                    self._outcomes.publish(Outcome(intent=result.trial.plan.intent))
                self._live.console.print(_result(result), soft_wrap=True)
        plan, panels = result_at(self._results, now_ns).trial.plan, self._feed.panels()
        caption = Text(f"\nThe simulated person {plan}, meaning {plan.intent}.")
        self._live.update(Group(caption, draw_panels(panels)), refresh=True)
        for panel in panels if not self._live.console.is_interactive else ():
            status = panel.state, panel.detail
            if panel.state in (events.ASKING, events.COMMITTED) and status != self._last_status:
                self._live.console.print(Text(f"       {status_line(panel)}"), soft_wrap=True)
            self._last_status = status


def _result(result: DemoResult) -> Text:
    plan = result.trial.plan
    verdict = (f"{result.verdict:<6} ", _STYLES[result.verdict])
    return Text.assemble(verdict, f"{plan} ({plan.intent}): {result.deeds}")
