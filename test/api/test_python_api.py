"""The Python API gives the command line's numbers."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from support.models import INTENTS, reach

import qmind_ros
from qmind_ros import QmindError

MANUAL = Path(__file__).parents[2] / "docs/python.md"


@pytest.fixture
def pd():
    return pytest.importorskip("pandas")


@pytest.fixture
def model(here):
    return qmind_ros.load("model.npz")


def reaches(count=18, seed=0):
    random = np.random.default_rng(seed)
    return [reach(random, n % 3) for n in range(count)], [INTENTS[n % 3] for n in range(count)]


def test_every_example_in_the_manual_runs(here, pd):
    examples = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    Path("targets.yaml").write_text(
        re.search(r"```yaml\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    )
    names = {}
    for example in examples:
        exec(example, names)
    assert len(examples) >= 5 and names["first"].action == "go_left" and names["cup"] > 0.8


def test_train_gives_the_commands_model_and_evaluate_its_scores(qmind, pd):
    model = qmind_ros.train(["person_0", Path("person_1")], task="task.yaml", variant="full")
    model.save("again.npz")
    assert dict(np.load("again.npz")).keys() == dict(np.load("model.npz")).keys()
    for name, array in np.load("model.npz").items():
        np.testing.assert_array_equal(np.load("again.npz")[name], array)
    printed = json.loads(qmind("evaluate visitor --model model.npz --json --no-report").out)
    assert model.evaluate("visitor").cost == printed["cost"]
    assert "held-out" in repr(model.scores) and "left, right, ahead" in model._repr_html_()


def test_predict_and_a_belief_give_what_replay_does(qmind, model, pd):
    qmind("export visitor --task task.yaml --csv frames.csv")
    qmind("replay visitor --model model.npz --csv beliefs.csv")
    frames, replayed, belief = pd.read_csv("frames.csv"), pd.read_csv("beliefs.csv"), model.start()
    for _, episode in frames.groupby("episode"):
        expected = replayed.loc[episode.index]
        probabilities = expected[[f"p_{name}" for name in model.intents]]
        np.testing.assert_allclose(model.predict(episode), probabilities, atol=1e-6)
        live = [(belief.update(row), belief.decision.action) for _, row in episode.iterrows()]
        np.testing.assert_allclose([each for each, _ in live], probabilities, atol=1e-6)
        assert [action for _, action in live] == [*expected.action]
        assert belief.commitment.intent == episode.label.iloc[0]
        belief.next_episode()
        assert belief.commitment is None


def test_a_belief_asks_takes_the_answer_and_learns_from_outcomes(model):
    habit = 0.5 * (reach(np.random.default_rng(1), 0) + reach(np.random.default_rng(2), 2))
    belief, last = model.start("ann"), []
    for _ in range(4):
        last.append([belief.update(frame) for frame in habit][-1][1])
        belief.outcome("right")
        belief.next_episode()
    assert last[-1] > 5 * last[0]
    belief.save_memory("ann.npz")
    again = model.start("ann", memory="ann.npz")
    assert [again.update(frame) for frame in habit][-1][1] >= last[-1]
    with pytest.raises(QmindError, match="not a memory file"):
        belief.save_memory("model.npz")

    belief, random = model.start(), np.random.default_rng(0)
    while not belief.question:
        belief.update(random.normal([0.4, 0.4, 0], 0.1))
    with pytest.raises(QmindError, match="no option"):
        belief.answer("sideways")
    belief.answer("ahead")
    belief.update(random.normal([0.4, 0.4, 0], 0.1))
    assert belief.question is None and belief.decision.probabilities[2] > 0.8


def test_a_fit_reads_an_imported_table_as_it_does_the_frames(qmind, pd):
    episodes, names = reaches()
    tables = [pd.DataFrame(x, columns=["z", "<b>", "a.x"]) for x in episodes]
    model = qmind_ros.fit(tables, pd.Series(names), 20, np.arange(18) // 9, variant="bayes")
    assert model.intents == sorted(INTENTS) and "held-out bags" in repr(model.scores)
    assert "<b>" not in model._repr_html_()
    model.save("fitted.npz")
    tables[0].to_csv("log.csv")
    qmind("import log.csv --out log --rate 20")
    qmind("replay log --model fitted.npz --csv beliefs.csv")
    replayed = pd.read_csv("beliefs.csv").iloc[:, 5:]
    np.testing.assert_allclose(model.predict(tables[0].iloc[:, ::-1]), replayed, atol=1e-9)
    with pytest.raises(QmindError, match=r"no column for table\.z"):
        model.predict(tables[0].drop(columns="z"))


def test_a_fit_with_a_task_runs_on_the_robots_topics(qmind):
    episodes, names = reaches()
    by_frame = [[None] * 3 + [name] * 17 for name in names]
    model = qmind_ros.fit(episodes, by_frame, task="task.yaml", bag="visitor", variant="raw-bayes")
    assert model.evaluate("visitor").accuracy > 0.9


def test_whole_numbers_as_labels_are_their_columns():
    episodes, _ = reaches()
    model = qmind_ros.fit(np.array(episodes), np.array([0.0, 2, 10] * 6), variant="raw-bayes")
    assert model.intents == ["0", "2", "10"]
    assert [model.predict(x)[-1].argmax() for x in episodes[:3]] == [0, 1, 2]


X, Y = reaches(6)


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (lambda m: qmind_ros.fit(X, Y[:5]), "5 entries, for 6"),
        (lambda m: qmind_ros.fit(X[0], Y), "6 entries, for 20"),
        (lambda m: qmind_ros.fit([*X[:5], X[5][:, :2]], Y), r"Episode 5 .*\(frames, 3\)"),
        (lambda m: qmind_ros.fit(X, [*Y[:5], ["left"] * 2]), "20 frames, and 2 labels"),
        (lambda m: qmind_ros.fit(X, ["a"] * 6), "two or more"),
        (lambda m: qmind_ros.fit(X, Y, rate=0), "rate"),
        (lambda m: qmind_ros.fit(X, Y, sed=1), "Did you mean 'seed'"),
        (lambda m: qmind_ros.fit(X, Y, seed="1"), "`seed` cannot be"),
        (lambda m: qmind_ros.fit(X, Y, task="task.yaml"), "together"),
        (lambda m: qmind_ros.train("nowhere", "task.yaml"), "no bag at"),
        (lambda m: qmind_ros.load(3), "must be a path"),
        (lambda m: m.predict(X), "shape"),
        (lambda m: m.predict([["a", "b", "c"]]), "only numbers"),
        (lambda m: m.predict(X[0], {"cup": [0, 0, 0]}), "no targets"),
        (lambda m: m.start().update([1, 2]), r"\(3,\)"),
        (lambda m: m.start().answer("left"), "No question"),
        (lambda m: m.start().outcome("lef"), "Did you mean 'left'"),
        (lambda m: m.save("task.yaml"), "task file"),
    ],
)
def test_a_bad_argument_is_named(model, call, told):
    with pytest.raises(QmindError, match=told):
        call(model)
