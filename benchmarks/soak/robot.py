"""A robot that knows only the public topics, and a judge who knows what really happened."""

import time
from collections import Counter
from typing import Any, NamedTuple

from qmind_ros.msg import ActiveCommitments, Commitment, Outcome

from qmind_ros.nodes.runtime import LATCHED, advertise
from qmind_ros.nodes.subscriptions import Listener

GRACE_SECONDS = 1.0  # on the wall clock, for the news of an end to arrive
PATIENCE_SECONDS = 2.0  # with no `active` for this long, the robot lets go of everything
# A process that is killed as it publishes keeps a lock in Fast DDS's shared memory, and for a
# second no message can reach that subscriber. Only then can the silence be noticed.
KILL_GRACE_SECONDS = 2.0


class End(NamedTuple):
    at: float  # on the wall clock
    cause: str
    is_kill: bool


class Judge:
    """It takes a commitment to have ended when the soak has caused that, whatever nodes say."""

    def __init__(self, counts: Counter) -> None:
        self.open: dict[int, str] = {}  # the person of each id
        self.longest_held = {False: 0.0, True: 0.0}  # after its end, by whether a kill ended it
        self._counts = counts
        self._ends: dict[int, End] = {}
        self._faulted: set[int] = set()

    def note(self, commitment: Any) -> None:
        self._counts["repeated ids"] += commitment.id in self.open or commitment.id in self._ends
        self.open[commitment.id] = commitment.person

    def end(self, ids: list[int], cause: str) -> None:
        for each in ids:
            self.open.pop(each, None)
            self._ends.setdefault(each, self._end_now(cause, is_kill=False))

    def note_kill(self, node: str) -> None:
        """It ends all that stands. The news of an end just before it may die with the node."""
        end = self._end_now(f"killing {node}", is_kill=True)
        recent = (each for each, own in self._ends.items() if end.at - own.at < GRACE_SECONDS)
        self._ends |= dict.fromkeys([*recent, *self.open], end)
        self.open.clear()

    def _end_now(self, cause: str, is_kill: bool) -> End:
        return End(time.monotonic(), f"{cause}, at frame {self._counts['frames']:,}", is_kill)

    def end_person(self, person: str) -> None:
        self.end([each for each, whose in self.open.items() if whose == person], "silence")

    def check(self, ids: list[int], kind: str, at: float) -> None:
        for each in (self._ends.keys() & ids) - self._faulted:
            end = self._ends[each]
            held = max(self.longest_held[end.is_kill], at - end.at)
            self.longest_held[end.is_kill] = held
            if at - end.at > (KILL_GRACE_SECONDS if end.is_kill else GRACE_SECONDS):
                self._counts[kind] += 1
                self._faulted.add(each)
                now = f"{self._counts['frames']:,}"
                print(f"{kind} at frame {now}: {each}, ended by {end.cause}", flush=True)

    def has_seen(self, commitment_id: int) -> bool:
        return commitment_id in self.open or commitment_id in self._ends


class Robot:
    def __init__(self, node: Any, judge: Judge, counts: Counter) -> None:
        self.held: dict[int, Any] = {}
        self.ever_held: set[int] = set()
        self._node, self._judge, self._counts = node, judge, counts
        self._outcomes = advertise(node, Outcome, "outcome")
        self._listeners: list[Listener] = []
        self._heard_at = self._started_at = 0.0

    def start(self) -> None:
        self._started_at = time.monotonic()
        self._listeners = [
            Listener(self._node, ActiveCommitments, "active", self._on_active, LATCHED, False),
            Listener(self._node, Commitment, "commitment", self._on_commitment, LATCHED, False),
        ]

    def die(self) -> None:
        while self._listeners:
            self._listeners.pop().close()
        self.held = {}

    def check(self) -> None:
        if time.monotonic() > self._heard_at + PATIENCE_SECONDS:
            self.held = {}
        self._judge.check(list(self.held), "held too long", time.monotonic())

    def report_one(self) -> None:
        if self.held and self._outcomes.get_subscription_count():
            done = next(iter(self.held.values()))
            self._outcomes.publish(Outcome(person=done.person, episode=done.episode))
            self._judge.end([done.id], "an outcome")
            self._counts["outcomes"] += 1

    def _on_active(self, active: Any) -> None:
        self._heard_at, self.held = time.monotonic(), {c.id: c for c in active.commitments}
        self.ever_held |= self.held.keys()
        people = {each.person for each in active.commitments}
        self._counts["two for one person"] += len(people) < len(active.commitments)

    def _on_commitment(self, commitment: Any) -> None:
        """A program that follows only this topic would start the action now."""
        if not commitment.retracted:
            self._judge.check([commitment.id], "ended, and given at a restart", self._started_at)
