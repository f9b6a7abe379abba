import csv
import io
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.bags import point, write_bag
from support.models import FRAMES, INTENTS, TASK

from qmind_ros import min_cost_action
from qmind_ros.bags.reader import Bag
from qmind_ros.bags.recording import read_recording
from qmind_ros.belief.inference import trace_episodes
from qmind_ros.model.storage import load_model
from qmind_ros.replay.table import CsvWriter, as_text

REPLAY = "replay visitor --model model.npz"


def read_rows(path="out.csv"):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def beliefs(rows):
    return np.array([[float(row[f"p_{intent}"]) for intent in INTENTS] for row in rows])


def test_the_table_has_the_published_columns_and_a_row_for_each_frame(qmind):
    result, rows = qmind(f"{REPLAY} --csv out.csv"), read_rows()
    assert result.status == 0
    assert ",".join(rows[0]) == "stamp,person,episode,coherence,action,p_left,p_right,p_ahead"
    assert [row["stamp"] for row in rows[:2]] == ["1700000000.000000000", "1700000000.050000000"]
    assert Counter(row["episode"] for row in rows) == {str(n): FRAMES for n in range(1, 13)}
    assert "Frames: 240   Episodes: 12" in result.out


def test_replay_gives_the_beliefs_that_evaluate_scores_and_the_cheapest_action(qmind):
    qmind(f"{REPLAY} --csv out.csv")
    model, rows = load_model("model.npz"), read_rows()
    episodes = read_recording("visitor", model.task, model.layout).episodes
    traces = trace_episodes(model.ensemble, [episode.values for episode in episodes])
    probs, coherence, _ = map(np.concatenate, zip(*traces, strict=True))
    np.testing.assert_allclose(beliefs(rows), probs, atol=1e-9)
    np.testing.assert_allclose([float(row["coherence"]) for row in rows], coherence, atol=1e-9)
    spec = model.task.decision
    cheapest = [spec.actions[index] for index in min_cost_action(probs, spec.costs)]
    assert [row["action"] for row in rows] == cheapest


def test_replay_needs_no_labels_and_no_output(here, qmind):
    (here / "visitor.labels.csv").write_text("not a label file")
    result = qmind(REPLAY)
    assert (result.status, result.err) == (0, "")
    assert re.search(r"Commitments: go_\w+ \d", result.out)


@pytest.mark.parametrize("name", ["results", "results.mcap"])
def test_the_written_bag_holds_what_the_nodes_would_publish(here, qmind, name):
    qmind(f"{REPLAY} --csv out.csv --out deep/{name}")
    assert [path.name for path in (here / "deep").iterdir()] == [name]
    assert (here / "deep" / name).is_file() == name.endswith(".mcap")
    with Bag(here / "deep" / name) as bag:
        belief, decision, commitment = (
            [message for *_, message in bag.messages([f"/qmind/{topic}"])]
            for topic in ("belief", "decision", "commitment")
        )
        assert bag.warnings == []
    rows, live = read_rows(), [not message.episode_ended for message in belief]
    assert live.count(False) == 12
    np.testing.assert_allclose(np.array([m.probabilities for m in belief])[live], beliefs(rows))
    assert np.array([m.action for m in decision])[live].tolist() == [row["action"] for row in rows]
    last = {message.episode: message.action for message in commitment}
    assert sum(action == f"go_{INTENTS[(n - 1) % 3]}" for n, action in last.items()) >= 10


def test_two_people_get_their_own_rows_and_a_formula_stays_text(here, qmind):
    random = np.random.default_rng(0)
    task = TASK.replace("/hand,", '"/hand/{person}",').replace("go_left", '"=1+1"')
    (here / "task.yaml").write_text(task)
    for name, (x, y) in {"left": (0, 1), "right": (0, -1), "ahead": (1, 0)}.items():
        messages = [
            (f"/hand/{person}", t, point(t, *random.normal([x, y, 0], 0.1)))
            for t in (np.arange(6)[:, None] * 3 + np.arange(10) / 20).ravel().tolist()
            for person in ("ann", "bo")
        ]
        write_bag(here / name, messages)
    qmind("train left=left right=right ahead=ahead --task task.yaml --out m.npz --variant bayes")
    result, rows = qmind("replay left --model m.npz --csv out.csv"), read_rows()
    assert "People: 2" in result.out
    assert Counter(row["person"] for row in rows) == {"ann": 60, "bo": 60}
    assert rows[-1]["action"] == "'=1+1"


@given(st.text("=+-@,;\"'\t\r\n aé1", min_size=1), st.sampled_from(",;\t"))
def test_any_name_is_one_cell_and_no_formula(name, separator):
    CsvWriter(file := io.StringIO()).write([as_text(name)])
    [[cell]] = csv.reader([file.getvalue()], delimiter=separator)
    assert cell in (name, f"'{name}")
    assert not cell.lstrip().startswith(tuple("=+-@"))
