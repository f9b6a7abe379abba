"""Publishes a label for each key press, for a recorder to put in the bag."""

import string
from collections.abc import Sequence

from rclpy.duration import Duration
from rclpy.node import Node

from qmind_ros.errors import QmindError
from qmind_ros.msg import EpisodeEnd, Label
from qmind_ros.nodes.runtime import LATEST, MESSAGES, RELIABLE, spin, wall_timer
from qmind_ros.nodes.tools.terminal import (
    DISCOVERY_SECONDS,
    KEYBOARD_SECONDS,
    single_keys,
    typed_byte,
)
from qmind_ros.views.panels import one_line

UNLABEL, END_EPISODE, QUIT = " ", "\n", "q"
INTENT_KEYS = "123456789" + string.ascii_lowercase.replace(QUIT, "")
_ESCAPE = b"\x1b"


def label(node: Node, intents: Sequence[str], person: str) -> None:
    """Until `q`, Ctrl-C or the end of the input."""
    if not 1 <= len(intents) <= len(INTENT_KEYS):
        raise QmindError(
            f"There are keys for 1 to {len(INTENT_KEYS)} intents, not {len(intents)}. "
            "Name those that this recording needs, or write a label file."
        )
    labeller = _Labeller(node, dict(zip(INTENT_KEYS, intents, strict=False)), person)
    with single_keys():
        labeller.explain()
        spin(node, until=lambda: labeller.finished)
        labeller.close()


class _Labeller:
    def __init__(self, node: Node, intents: dict[str, str], person: str) -> None:
        self._intents, self._person = intents, person
        self._clock = node.get_clock()
        self._labels = node.create_publisher(Label, "label", LATEST)  # for a late recorder too
        self._ends = node.create_publisher(EpisodeEnd, "episode_end", RELIABLE)
        self._intent = ""
        self._recorded = True
        self.finished = False
        wall_timer(node, KEYBOARD_SECONDS, self._read_keyboard)
        wall_timer(node, DISCOVERY_SECONDS, self._look_for_a_recorder)

    def explain(self) -> None:
        print(f"Record {self._labels.topic_name} and {self._ends.topic_name} with your sensors.")
        for key, intent in self._intents.items():
            print(f"  {key:>5}  {one_line(intent, 100)}")
        print("  space  no label\n  enter  end the episode\n      q  quit", flush=True)

    def close(self) -> None:
        """End the label in force, so that it does not paint the rest of the bag."""
        self._set("")
        self._labels.wait_for_all_acked(Duration(seconds=1))

    def _read_keyboard(self) -> None:
        if self.finished or (byte := typed_byte()) is None:
            return
        key = byte.decode("latin-1").lower()
        if byte == _ESCAPE:
            while typed_byte():  # an arrow key sends letters too, which are no labels
                pass
        elif key in (QUIT, ""):
            self.finished = True
        elif not self._clock.now().nanoseconds:
            print("Nothing was labelled: there is no /clock yet.", flush=True)
        elif key in self._intents:
            self._set(self._intents[key])
        elif key == UNLABEL:
            self._set("")
        elif key == END_EPISODE:
            self._set("")
            self._ends.publish(EpisodeEnd(header=self._header(), person=self._person))
            print("Episode ended", flush=True)

    def _set(self, intent: str) -> None:
        if intent != self._intent:
            self._intent = intent
            self._labels.publish(Label(header=self._header(), person=self._person, intent=intent))
            print(f"Now: {one_line(intent, 100)}" if intent else "No label", flush=True)

    def _header(self) -> object:
        return MESSAGES.header(self._clock.now().nanoseconds)

    def _look_for_a_recorder(self) -> None:
        recorded = self._labels.get_subscription_count() > 0
        if recorded != self._recorded:
            news = "Something now records" if recorded else "Labels are being lost: nothing records"
            print(f"{news} {self._labels.topic_name}.", flush=True)
        self._recorded = recorded
