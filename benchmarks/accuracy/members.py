"""Whether what is calibrated on single members holds for the mean of four, which is deployed.

    python -m benchmarks.accuracy.members

Only the training splits are used. Every fold gets four members in place of the trainer's one.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.deciding.beliefs import Beliefs
from benchmarks.people_sets import LATER_NAMES, NAMES, load_set
from benchmarks.timing import print_table
from qmind_ros.belief.inference import calibrate
from qmind_ros.belief.sequences import rows_between
from qmind_ros.decision.fit.policy import learn_policy
from qmind_ros.decision.fit.simulation import simulate_policy
from qmind_ros.decision.fit.trials import HeldOut
from qmind_ros.decision.trust import ENOUGH_PEOPLE
from qmind_ros.training.calibrating import fit_calibration, log_losses
from qmind_ros.training.dataset import Dataset
from qmind_ros.training.features import encode_dataset
from qmind_ros.training.fitting import Job, fit_member, groundwork, read_episodes
from qmind_ros.training.folds import make_folds
from qmind_ros.training.options import VARIANTS, TrainOptions
from qmind_ros.training.selection import MEMBERS
from qmind_ros.training.workers import Stage, open_workers

MAX_ERROR, DELAY_SHARE = 0.05, 0.3


def held_out_beliefs(data: Dataset) -> np.ndarray:
    """(members, frames, intents), each from a member that never saw the frame's episode."""
    folds = make_folds(data, np.random.default_rng(0))
    features = encode_dataset(data, folds.data.bounds, memory=True)
    places = [(member, fold) for member in range(MEMBERS) for fold in range(len(folds))]
    jobs = [
        Job(features, np.flatnonzero(folds.of_episode != fold), VARIANTS["full"], True, (n, fold))
        for n, fold in places
    ]
    with open_workers(TrainOptions(), None) as workers:
        firsts = [(job._replace(variant=groundwork(job.variant)), None) for job in jobs]
        earlier = workers.compute(fit_member, firsts, Stage("", 0, 1))
        fitted = workers.compute(fit_member, [*zip(jobs, earlier, strict=True)], Stage("", 0, 1))
    born = np.empty((MEMBERS, len(data.labels), len(data.intents)))
    for (member, fold), each in zip(places, fitted, strict=True):
        episodes = np.flatnonzero(folds.of_episode == fold)
        frames, _ = rows_between(features.bounds[episodes], features.bounds[episodes + 1])
        born[member, frames] = read_episodes(each.member, features, episodes).probs
    return born


def as_episodes(data: Dataset, probs: np.ndarray) -> list[HeldOut]:
    parts = zip(*(np.split(each, data.bounds[1:-1]) for each in (probs, data.labels)), strict=True)
    return [HeldOut(np.arange(len(p)) / data.rate, p, labels) for p, labels in parts]


def compare(data: Dataset) -> list[str]:
    born = held_out_beliefs(data)
    single, mean, weights = born[0], born.mean(axis=0), data.weights / data.weights.sum()
    on_single, on_mean = (
        fit_calibration(each, data.labels, data.weights, data.base_rates, len(data.bags))
        for each in (single, mean)
    )
    pairs = (on_single, single), (on_single, mean), (on_mean, mean)
    beliefs = [calibrate(*pair) for pair in pairs]
    losses = [weights @ log_losses(probs, data.labels) for probs in beliefs]
    excess = [weights @ (p.max(axis=1) - (p.argmax(axis=1) == data.labels)) for p in beliefs[:2]]
    fitted_on, deployed = (as_episodes(data, probs) for probs in beliefs[:2])
    spec = Beliefs(fitted_on, deployed).spec(DELAY_SHARE, MAX_ERROR)
    policy = learn_policy(spec, fitted_on, people=ENOUGH_PEOPLE)
    wrong = [
        np.mean(
            [each.wrong for seed in range(3) for each in simulate_policy(spec, policy, e, seed)]
        )
        for e in (fitted_on, deployed)
    ]
    return [
        *(f"{each:.3f}" for each in losses),
        *(f"{100 * each:+.1f}" for each in excess),
        *(f"{each:.1%}" for each in wrong),
    ]


def rows() -> Iterator[list[str]]:
    for name in (*NAMES, *LATER_NAMES):
        if not (people := load_set(name)).stream:
            columns = (
                [getattr(e, k) for e in people.train] for k in ("frames", "labels", "subject")
            )
            frames, labels, subjects = columns
            bags = np.unique(subjects, return_inverse=True)[1]
            owners = [0] * len(people.features)
            yield [
                name,
                *compare(Dataset.of(people.intents, people.rate, owners, frames, labels, bags)),
            ]


if __name__ == "__main__":
    losses = ["Log loss: one", "four", "four, calibrated on four"]
    print_table(["Set", *losses, "Overconfidence: one", "four", "Wrong: one", "four"], rows())
