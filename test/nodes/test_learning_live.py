"""The belief node learns as replay does, keeps that over a restart, and forgets on request."""

import csv

import numpy as np
import pytest
from qmind_ros.msg import Outcome
from qmind_ros.srv import Forget
from support.bags import STORE, write_bag
from support.bags import point as recorded_point
from support.live import Hand, Reports, SimulatedTime, point
from support.models import FRAMES, RATE

from qmind_ros.cli.main import main as qmind
from qmind_ros.decision import events
from qmind_ros.messages.results import MessageMaker


def habit(start):
    return [point(start + n / RATE, n / FRAMES * 0.7, n / FRAMES * 0.7) for n in range(FRAMES)]


class Site:
    def __init__(self, ros, model, **parameters):
        self._ros = ros
        self.node = ros.start("belief_node", model=model, use_sim_time=True, **parameters)
        self._outcomes, self._clock = ros.publisher(Outcome, "outcome"), SimulatedTime(ros)
        self._hand, self.reports = Hand(ros).connect(), Reports(ros)

    def watch(self, start):
        self._clock.set(start)
        self.reports.wait_for("node", "Active", lambda: self._clock.set(start))
        return [each.probabilities[1] for each in self._hand.play(habit(start))]

    def teach(self, start, lessons):
        seen = self.watch(start)
        self._ros.wait_for(
            lambda: self._clock.set(start + 3) or self._hand.beliefs[-1].episode_ended
        )
        self._outcomes.publish(Outcome(intent="right"))
        self._ros.wait_for(lambda: self.reports.value("memory", "lessons") == str(lessons))
        return seen


def replayed(model, folder, starts, *options):
    maker, rows = MessageMaker(STORE.types.__getitem__, np.array), []
    for start in starts:
        for number, each in enumerate(habit(start)):
            seconds, at = start + number / RATE, each.point
            rows.append(("/hand", seconds, recorded_point(seconds, at.x, at.y, at.z)))
        rows.append(("/qmind/outcome", start + 3, maker.event(events.Outcome(0, intent="right"))))
    bag, table = write_bag(folder / f"bag_{len(options)}", rows), folder / "replay.csv"
    assert qmind([*map(str, ["replay", bag, "--model", model, "--csv", table, *options])]) == 0
    return [float(row["p_right"]) for row in csv.DictReader(table.read_text().splitlines())]


def test_it_learns_as_replay_does_keeps_that_over_a_restart_and_forgets(ros, small, tmp_path):
    model = tmp_path / "model.npz"
    model.write_bytes(trained := small.model.read_bytes())
    site, starts = Site(ros, model, memory=""), (10, 20, 30)
    live = [p for count, start in enumerate(starts, 1) for p in site.teach(start, count)]
    np.testing.assert_allclose(live, replayed(model, tmp_path, starts), atol=1e-6)
    assert live[-1] > live[FRAMES - 1] + 0.3
    frozen = replayed(model, tmp_path, starts, "--no-learning")
    assert frozen[-1] == pytest.approx(live[FRAMES - 1])

    assert site.node.stop() == 0
    (memory,) = tmp_path.glob("model.*.memory.npz")
    expected, site = (
        replayed(model, tmp_path, [40], "--memory", memory),
        Site(ros, model, memory=""),
    )
    np.testing.assert_allclose(site.watch(40), expected, atol=1e-6)
    assert expected[-1] > live[-1]

    assert not ros.call(Forget, "forget").success
    assert ros.call(Forget, "forget", Forget.Request(everyone=True)).success
    assert np.load(memory)["keys"].size == 0
    assert site.watch(50)[-1] == pytest.approx(frozen[-1])
    assert model.read_bytes() == trained


def test_a_damaged_memory_file_is_named_and_left_whole(ros, small, tmp_path):
    (memory := tmp_path / "damaged.npz").write_bytes(b"PK and no more")
    site = Site(ros, small.model, memory=memory)
    site.reports.wait_for("memory", f"{memory} is damaged")
    assert len(site.teach(10, 1)) == FRAMES
    assert not ros.call(Forget, "forget", Forget.Request(everyone=True)).success
    assert site.node.stop() == 0
    assert memory.read_bytes() == b"PK and no more"
