"""Learn a policy from held-out beliefs and recorded dialogues."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qmind_ros.decision.answers import AnswerModel, Dialogue, stated_answers
from qmind_ros.decision.fit.answers import choose_answers
from qmind_ros.decision.fit.risk_control import episodes_needed, failing_limits, loosest_limit
from qmind_ros.decision.fit.stopping import delay_cost, for_costs, learn_stops, take_snapshots
from qmind_ros.decision.fit.trials import (
    HeldOut,
    as_the_rules_see,
    cut_trials,
    measure_pace,
    some_of,
)
from qmind_ros.decision.policy import MOST_TRIALS, NO_DOUBT_LIMIT, Policy
from qmind_ros.decision.spec import DecisionSpec
from qmind_ros.decision.trust import ENOUGH_PEOPLE, can_earn_trust
from qmind_ros.errors import QmindError

FOLDS = 4
# Risk control simulates about this many frames, or as many episodes as max_error needs.
CALIBRATION_FRAMES = 40_000
FEW_TRIALS = 20


def learn_policy(
    spec: DecisionSpec,
    episodes: Sequence[HeldOut],
    dialogues: Sequence[Dialogue] = (),
    seed: int = 0,
    people: int = 1,
) -> Policy:
    """`people` is how many were held out whole, so that their episodes are those of strangers."""
    rng = np.random.default_rng(seed)
    episodes = [episode for episode in episodes if len(episode.elapsed)]
    pace = measure_pace(episodes)
    trials = cut_trials(episodes, pace)
    trials = some_of(trials, len(trials), rng)
    answers, notes = _learn_answers(spec, dialogues, seed)
    snapshots = take_snapshots([*map(as_the_rules_see, trials[:MOST_TRIALS])], spec, pace)
    policy = Policy(
        pace, snapshots, learn_stops(snapshots, spec, pace, answers), answers, notes=notes
    )
    if spec.delay_cost is None:
        notes.append(
            f"A second of delay is taken to cost {delay_cost(spec, pace):.3g}. "
            "Set delay_cost in the task to decide sooner or later."
        )
    if len(trials) < FEW_TRIALS:
        notes.append(f"When to decide was learned from only {len(trials)} episodes. Record more.")
    if spec.max_error is None:
        return policy
    needed = episodes_needed(spec.max_error)
    labelled = [index for index, trial in enumerate(trials) if trial.labels.max() >= 0]
    if people >= ENOUGH_PEOPLE and len(labelled) >= needed and not pace.streams:
        return _with_risk_control(policy, spec, trials, labelled, rng)
    require_a_way_to_keep(spec)
    notes.append(
        f"To keep max_error {spec.max_error:g} the robot asks before each commitment, until "
        f"answers and outcomes have shown when it need not. "
        f"To spare that, {_remedy(spec.max_error)}."
    )
    return policy


def require_a_way_to_keep(spec: DecisionSpec) -> None:
    """For data on which max_error cannot be calibrated."""
    if spec.max_error is not None and not can_earn_trust(spec):
        raise QmindError(
            f"The robot has no way to keep max_error {spec.max_error:g} for a new person: it can "
            "ask nothing that tells the intents apart. Add a row `ask` to `actions` and list no "
            f"`questions`, or remove max_error, or {_remedy(spec.max_error)}."
        )


def _remedy(max_error: float) -> str:
    return (
        f"train on a bag for each of {ENOUGH_PEOPLE} people or more, with every intent in several "
        f"of them, and {episodes_needed(max_error)} episodes or more that have one label each"
    )


def _learn_answers(
    spec: DecisionSpec, dialogues: Sequence[Dialogue], seed: int
) -> tuple[AnswerModel, list[str]]:
    asked = {question for dialogue in dialogues for question, _ in dialogue.answers}
    notes = [
        f"Nothing is known of how people answer '{question.name}'. Give its options their intents "
        "in the task, or record it being asked."
        for index, question in enumerate(spec.questions)
        if index not in asked and not question.meant_by.any()
    ]
    if not asked:
        return stated_answers(spec), notes
    model, losses = choose_answers(spec, [each for each in dialogues if each.answers], seed)
    scores = ", ".join(f"{name} {loss:.3f}" for name, loss in losses.items())
    why = (
        f"held-out nats an answer: {scores}" if losses else "too little to compare models of order"
    )
    notes.append(f"Answers follow the {model.name} model, from {len(dialogues)} dialogues ({why}).")
    return model, notes


def _with_risk_control(
    policy: Policy,
    spec: DecisionSpec,
    trials: list[HeldOut],
    labelled: list[int],
    rng: np.random.Generator,
) -> Policy:
    assert spec.max_error is not None
    needed = episodes_needed(spec.max_error)
    mean_frames = np.mean([len(trial.labels) for trial in trials])
    chosen = labelled[: max(5 * needed, round(CALIBRATION_FRAMES / mean_frames))]
    failing = []
    for fold in (chosen[start::FOLDS] for start in range(FOLDS)):
        failing += failing_limits(
            spec, _without(policy, spec, fold), [trials[i] for i in fold], rng
        )
    limit = loosest_limit(failing, spec.max_error)
    policy.notes.append(_describe_risk_control(spec.max_error, limit, len(chosen)))
    return replace(policy, doubt_limit=limit, controls_risk=True)


def _without(policy: Policy, spec: DecisionSpec, left_out: list[int]) -> Policy:
    """The policy that the other trials would have given."""
    times, *columns = policy.snapshots
    rest = np.setdiff1d(np.arange(len(columns[0])), left_out)
    snapshots = type(policy.snapshots)(times, *(column[rest] for column in columns))
    return for_costs(replace(policy, snapshots=snapshots), spec)


def _describe_risk_control(max_error: float, limit: float, count: int) -> str:
    if limit == 0:
        return (
            f"To keep max_error {max_error:g} the robot will never commit: on {count} held-out "
            "episodes it erred too often even when surest. Record more, or raise max_error."
        )
    rule = "needs no more caution than its costs give it"
    if limit < NO_DOUBT_LIMIT:
        rule = f"commits only when over {100 * (1 - limit):g}% sure"
    return (
        f"To keep max_error {max_error:g} the robot {rule} (calibrated on {count} episodes of "
        "held-out people)."
    )
