"""Play labelled trials through the real decider, with a simulated person to answer it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from qmind_ros.belief.estimate import Estimate
from qmind_ros.belief.targets.parameters import NONE
from qmind_ros.decision.answers import AnswerModel, Transcript, draw_answer
from qmind_ros.decision.decider import Decider
from qmind_ros.decision.events import OPEN, Answer, Commitment, Question
from qmind_ros.decision.fit.stopping import delay_cost
from qmind_ros.decision.fit.trials import HeldOut, cut_trials
from qmind_ros.decision.policy import Policy
from qmind_ros.decision.spec import MOST_ASKS, DecisionSpec
from qmind_ros.decision.target_decider import decider_class


@dataclass
class TrialResult:
    """How one trial went."""

    action: str = ""  # the first commitment; empty if there was none
    fallback: bool = False  # whether that was the task's fallback
    seconds: float = 0.0  # until then, or the whole trial
    asks: int = 0
    retractions: int = 0
    wrong: bool = False  # some commitment, other than the fallback, was not the cheapest action
    cost: float = 0.0  # regret of the first commitment + delay and questions until then
    doubt: float = 0.0  # the most that the robot had at any commitment but the fallback
    answers: Transcript = ()
    intent: int = -1  # the last label
    served: bool = False  # some commitment was the cheapest action under that label


def simulate_policy(
    spec: DecisionSpec,
    policy: Policy,
    episodes: Sequence[HeldOut],
    seed: int = 0,
    person: AnswerModel | None = None,
) -> list[TrialResult]:
    """The result of each labelled trial. `person` answers at once; by default, as was learned."""
    rng, decider = np.random.default_rng(seed), decider_class(spec)(spec, policy)
    trials = [trial for trial in cut_trials(episodes, policy.pace) if trial.labels.max() >= 0]
    results = [play(decider, trial, rng.random(MOST_ASKS), person) for trial in trials]
    # To leave alone someone who wants no target is neither a commitment nor the lack of one.
    is_idle = [spec.has_targets and trial.names[trial.labels[0]] == NONE for trial in trials]
    pairs = zip(results, is_idle, strict=True)
    return [result for result, idle in pairs if result.action or result.asks or not idle]


def play(
    decider: Decider, trial: HeldOut, luck: np.ndarray, person: AnswerModel | None = None
) -> TrialResult:
    """Play one trial. `luck` has a uniform number for each answer, so that runs can be compared."""
    spec, result = decider.spec, TrialResult(seconds=float(trial.elapsed[-1]))
    person, result.intent = (
        person or decider.policy.answers,
        int(trial.labels[trial.labels >= 0][-1]),
    )
    standing: Commitment | None = None
    last_best, steady_from = _last_best_action(spec, trial)
    names = [*(trial.names or spec.intents), ""]
    last_meant = names[result.intent]
    for estimate, truth in zip(_estimates(trial), trial.labels.tolist(), strict=True):
        now_ns, elapsed = estimate.stamp_ns, estimate.elapsed
        for event in decider.on_estimate(estimate, now_ns)[:-1]:
            if isinstance(event, Commitment):
                _score(result, event, spec, names[truth], last_meant)
                standing = None if event.retracted else event
            elif isinstance(event, Question) and event.state == OPEN:
                intent = truth if truth >= 0 else int(np.argmax(estimate.probabilities))
                chance = luck[result.asks % len(luck)]
                option = _reply(result, event, spec, person, names[intent], chance)
                decider.on_answer(Answer(now_ns, event.id, "", option), now_ns)
        if elapsed >= steady_from and standing and standing.action == last_best and not result.asks:
            break  # nothing to come could retract it
    decider.on_estimate(estimate._replace(episode_ended=True), now_ns)
    if standing and not standing.fallback and not decider.policy.pace.streams:
        result.wrong |= (
            spec.regret(standing, names[trial.labels[-1]]) > 0
        )  # a missed change of mind
    result.cost += delay_cost(spec, decider.policy.pace) * result.seconds
    return result


def _estimates(trial: HeldOut) -> Iterator[Estimate]:
    blocked = np.zeros(len(trial.labels), bool) if trial.blocked is None else trial.blocked
    for frame, (elapsed, is_blocked) in enumerate(
        zip(trial.elapsed.tolist(), blocked.tolist(), strict=True)
    ):
        given = trial.estimates[frame] if trial.estimates else None
        belief = given.probabilities if given else trial.probabilities[frame].tolist()
        targets = given.targets if given else None
        is_novel = trial.novel is not None and bool(trial.novel[frame])
        now = round(elapsed * 1e9), "", 0, elapsed
        yield Estimate(*now, belief, settling=is_blocked, targets=targets, novel=is_novel)


def _last_best_action(spec: DecisionSpec, trial: HeldOut) -> tuple[str, float]:
    """The cheapest action at the trial's end, and the time since which it has been."""
    if spec.has_targets:
        return "", math.inf
    best = (trial.probabilities @ spec.regrets.T).argmin(axis=1)
    return spec.acts[best[-1]], trial.elapsed[np.flatnonzero(np.diff(best, prepend=-1))[-1]]


def _score(
    result: TrialResult, commitment: Commitment, spec: DecisionSpec, meant: str, last_meant: str
) -> None:
    if commitment.retracted:
        result.retractions += 1
        return
    regret = spec.regret(commitment, meant)
    result.served |= not spec.regret(commitment, last_meant)
    if not result.action:
        result.action, result.seconds = commitment.action, commitment.elapsed
        result.fallback = commitment.fallback
        result.cost += regret
    if not commitment.fallback:
        result.wrong |= regret > 0
        result.doubt = max(result.doubt, 1 - commitment.confidence)


def _reply(
    result: TrialResult,
    question: Question,
    spec: DecisionSpec,
    person: AnswerModel,
    meant: str,
    luck: float,
) -> str:
    asked, options = [known.name for known in spec.questions].index(question.name), question.options
    if spec.has_targets:
        intent, accuracy = 0, spec.asking.accuracy
        option = options.index(meant if meant in options else NONE)
        if luck >= accuracy:
            option -= 1 + int((luck - accuracy) / (1 - accuracy) * (len(options) - 1))
    else:
        intent = spec.intents.index(meant)
        option = draw_answer(person, result.answers, asked, intent, luck)
    result.asks += 1
    result.answers += ((asked, option),)
    if not result.action:
        result.cost += float(spec.prices[asked, intent])
    return options[option]
