"""What the trainer makes of different kinds of data, from frames onwards."""

from dataclasses import asdict

import numpy as np
import pytest

from qmind_ros.belief.inference import trace_episodes
from qmind_ros.errors import QmindError
from qmind_ros.report.ablation import read_ablation
from qmind_ros.training.checks import check_data
from qmind_ros.training.dataset import Dataset
from qmind_ros.training.options import TrainOptions
from qmind_ros.training.selection import select
from qmind_ros.training.workers import open_workers

COSTS = np.array([[0, 1], [1, 0], [0.2, 0.2]])


def dataset(values, labels, inputs=(0, 0), bags=None):
    labels = [np.broadcast_to(label, len(x)) for x, label in zip(values, labels, strict=True)]
    return Dataset.of(("stay", "go"), 20.0, inputs, values, labels, bags or [0] * len(labels))


def fit(data, **choices):
    options = TrainOptions(**choices)
    with open_workers(options, None) as workers:
        return select(data, COSTS, options, workers)


def trials(seed, count=40, separation=1.0):
    random, labels = np.random.default_rng(seed), np.arange(count) % 2
    return list(random.normal(size=(count, 8, 2)) + separation * labels[:, None, None]), labels


def last_beliefs(selection, values):
    return np.array([trace.probs[-1] for trace in trace_episodes(selection.ensemble, values)])


def stream(seed, frames=3000):
    """Mostly `stay`, with a short `go` now and then."""
    labels = (np.arange(frames) % 300 >= 280).astype(int)
    return np.random.default_rng(seed).normal(size=(frames, 2)) + 2.5 * labels[:, None], labels


def test_a_rotation_is_chosen_where_the_last_frame_changes_what_the_next_means():
    def swapped(seed):
        values, labels = trials(seed, 120, separation=0)
        for x, label in zip(values, labels, strict=True):
            x[1:, 1] += 1.5 * np.sign(x[:-1, 0]) * (2 * label - 1)
        return values, labels

    selection, (values, labels) = fit(dataset(*swapped(0))), swapped(1)
    losses = {candidate.name: candidate.loss for candidate in selection.candidates}
    assert "bayes" not in selection.chosen
    assert losses[selection.chosen] < 0.5 * losses["raw-bayes"]
    assert (last_beliefs(selection, values).argmax(axis=1) == labels).mean() > 0.9


def test_variants_that_tie_stop_early_and_still_get_figures_that_compare():
    selection = fit(dataset(*trials(0, 200, separation=3)))
    rows = {candidate.name: candidate for candidate in selection.candidates}
    assert len(rows) == 6 and not rows[selection.chosen].dropped
    assert rows["incoherent"].dropped and abs(rows["incoherent"].leads["full"][0]) < 0.01
    assert rows["incoherent"].loss == pytest.approx(rows["full"].loss, abs=0.01)
    training = {"chosen": selection.chosen, "reason": "", "candidates": map(asdict, rows.values())}
    verdicts = {effect.part: effect.verdict for effect in read_ablation(training).effects}
    assert verdicts["Context"] == verdicts["Coherence"] == "makes no clear difference"


def test_with_many_intents_a_rotation_that_does_not_help_is_left_out(monkeypatch):
    monkeypatch.setattr("qmind_ros.training.selection.ROTATING_INTENTS", 1)
    selection = fit(dataset(*trials(0, separation=3)))
    assert selection.chosen.endswith("bayes") and not selection.ensemble.dynamics.rotates
    rotating = [each for each in selection.candidates if not each.name.endswith("bayes")]
    assert [each.dropped for each in rotating] == [True, True]


def test_labels_that_mean_nothing_leave_the_robot_asking():
    selection = fit(dataset(*trials(0, separation=0)), variant="bayes")
    assert last_beliefs(selection, trials(1, separation=0)[0]).max() < 0.8


@pytest.mark.parametrize("variant", ["full", "raw-bayes"])
def test_a_rare_intent_in_one_long_stream_is_noticed_and_let_go_again(variant):
    values, labels = stream(0)
    selection = fit(dataset([values], [labels]), variant=variant)
    assert selection.unit == "stretches"
    values, labels = stream(1, frames=30_000)
    go = trace_episodes(selection.ensemble, [values])[0].probs[:, 1].reshape(-1, 300)
    assert go[:, 290:].mean() > 0.8
    assert go[:, 20:280].mean() < 0.05


@pytest.mark.parametrize("variant", ["bayes", "raw-full"])
def test_missing_inputs_are_no_evidence(variant):
    selection = fit(
        dataset(*trials(0, separation=2), inputs=(0, 1)), variant=variant, forgetting=False
    )
    seen, nothing = np.full((3, 2), 1.0), np.full((50, 2), np.nan)
    before, after = last_beliefs(selection, [seen, np.vstack([seen, nothing])])
    np.testing.assert_allclose(after, before, atol=1e-9)

    values, labels = trials(1, 200, separation=2)
    beliefs = last_beliefs(selection, [x * [1, np.nan] for x in values])
    assert (beliefs.argmax(axis=1) == labels).mean() > 0.9


def test_a_learned_readout_gives_probabilities_of_the_intents():
    data = dataset(*trials(0, count=8, separation=3), bags=[0, 0, 0, 0, 1, 1, 1, 1])
    selection, (values, labels) = fit(data, variant="povm-wide"), trials(1, separation=3)
    beliefs = last_beliefs(selection, values)
    np.testing.assert_allclose(beliefs.sum(axis=1), 1)
    assert (beliefs.argmax(axis=1) == labels).all()


def test_wild_constant_and_missing_values_give_a_note_and_a_sound_model():
    values, labels = trials(0, separation=2)
    values = [np.c_[x, np.full(8, 7.0), np.full(8, np.nan)] for x in values]
    values[0][3, 0] = 1e25
    data = dataset(values, labels, inputs=(0, 0, 0, 0))
    missing, constant = check_data(data, ["x", "y", "stuck", "dead"])
    assert missing.startswith("Missing") and missing.endswith("dead.")
    assert constant.startswith("Constant") and constant.endswith("stuck.")
    beliefs = last_beliefs(fit(data, variant="raw-bayes"), [x * [1, np.nan, 9, 1] for x in values])
    assert (beliefs.argmax(axis=1) == labels).mean() > 0.9


def test_data_that_never_varies_is_refused():
    with pytest.raises(QmindError, match=r"nothing to learn from.*x, y"):
        check_data(dataset([np.ones((5, 2))] * 4, [0, 1, 0, 1]), ["x", "y"])


@pytest.mark.parametrize(
    ("labels", "message"),
    [([0, 0, 0, 0], "No frame is labelled 'go'"), ([0, 0, 0, 1], "Too few episodes: 'go'")],
)
def test_an_intent_with_too_few_examples_is_named(labels, message):
    with pytest.raises(QmindError, match=message):
        fit(dataset(trials(0, 4)[0], labels))


def test_an_unknown_variant_is_named():
    with pytest.raises(QmindError, match="Did you mean 'bayes'"):
        fit(dataset(*trials(0)), variant="bayse")
