"""Training again after adding bags: an old model's members go on with all of the data.

Nothing is held out from them, so the old model's variant, calibration and policy are kept. The new
bags are held out from the old model, and that is what is scored.
"""

from dataclasses import replace

import numpy as np

from qmind_ros.bags.recording import Recording
from qmind_ros.belief.fit.architecture import Member
from qmind_ros.belief.fit.limits import fit_guard
from qmind_ros.belief.inference import trace_episodes
from qmind_ros.belief.parameters import Ensemble, join_members, one_member
from qmind_ros.errors import QmindError, listed
from qmind_ros.model.model import Model
from qmind_ros.model.task import Task
from qmind_ros.training.dataset import Dataset
from qmind_ros.training.examples import renew_examples
from qmind_ros.training.features import encode_with
from qmind_ros.training.fitting import Job, as_fit, fit_member
from qmind_ros.training.options import VARIANTS, TrainOptions
from qmind_ros.training.repeats import sample_fingerprints, trained_share
from qmind_ros.training.result import Training
from qmind_ros.training.workers import Stage, Workers

LEAST_CALIBRATED = 0.5  # the share of the data that the calibration must have seen
LEAST_KEPT = 0.9  # of the old model's data
GOING_ON = Stage("Learning from all the data", 0.1, 0.97)
_ANEW = "Train without --from, or `start_from` in Python."


def check_resumable(old: Model, task: Task, options: TrainOptions) -> None:
    if old.task.text != task.text:
        raise QmindError(f"The task has changed since that model. {_ANEW}")
    variant = VARIANTS.get(old.training.get("chosen", ""))
    if old.task.sensing.targets or not (variant and variant.compared and len(old.fingerprints)):
        raise QmindError(f"A model of format 1, of targets or with a POVM cannot go on. {_ANEW}")
    if options.variant or not options.forgetting:
        raise QmindError(
            f"A model goes on with the variant and the forgetting that it has. {_ANEW}"
        )


def resume(
    old: Model, recordings: list[Recording], data: Dataset, seed: int, workers: Workers
) -> Training:
    ensemble = old.ensemble
    assert isinstance(ensemble, Ensemble)
    fingerprints = sample_fingerprints(recordings)
    calibrated = _calibrated_share(old, fingerprints)
    added = [each for each in recordings if trained_share(each, old.fingerprints) < LEAST_KEPT]
    if not any(e.labels.max() >= 0 for each in added for e in each.episodes):
        raise QmindError(f"No labelled bag is new to the model. {_ANEW}")
    if lacking := [name for name, n in zip(data.intents, data.examples, strict=True) if not n]:
        raise QmindError(f"No frame is labelled {listed(lacking)}. Check the labels.")

    features = encode_with(ensemble.encoder, data, data.bounds)
    variant, forgets = VARIANTS[old.training["chosen"]], bool(ensemble.dynamics.tempering.any())
    jobs = []
    for index in range(len(ensemble.dynamics.prior)):
        member = Member(one_member(ensemble.evidence, index), one_member(ensemble.dynamics, index))
        job = Job(features, np.arange(len(data.bags)), variant, forgets, (seed, index))
        jobs.append((job, as_fit(member, job)))
    members = [fit.member for fit in workers.compute(fit_member, jobs, GOING_ON)]
    renewed = replace(
        ensemble,
        guard=fit_guard(data.values, data.bounds, data.input_of_value, data.rate),
        evidence=join_members([member.evidence for member in members]),
        dynamics=join_members([member.dynamics for member in members]),
        examples=renew_examples(ensemble.examples, features, seed),
    )
    reason = f"It goes on from the model {old.digest}. The scores are that one's, on the new bags."
    summary = old.training | {"reason": reason, "held_out": "bags", "calibrated_share": calibrated}
    model = Model(old.task, old.layout, renewed, old.policy, summary, fingerprints)
    traces = [trace_episodes(ensemble, [e.values for e in each.episodes]) for each in added]
    return Training(model, added, traces, [], reason, [])


def _calibrated_share(old: Model, fingerprints: np.ndarray) -> float:
    """Each sample has the smallest fingerprints, so they are compared as far as both reach."""
    reach = min(old.fingerprints[-1], fingerprints[-1])
    before, now = (each[each <= reach] for each in (old.fingerprints, fingerprints))
    shared = len(np.intersect1d(before, now))
    if shared < LEAST_KEPT * max(len(before), 1):
        raise QmindError("The model would forget bags that are not given. Give the old ones too.")
    share = shared / len(now) * float(old.training.get("calibrated_share", 1.0))
    if share < LEAST_CALIBRATED:
        raise QmindError(f"The data has doubled since the model was calibrated. {_ANEW}")
    return share
