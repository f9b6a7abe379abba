"""Tasks, simulated beliefs and scenes for the tests of deciding."""

import numpy as np

from qmind_ros.belief.estimate import Estimate
from qmind_ros.decision.decider import Decider
from qmind_ros.decision.events import Answer, Commitment, Decision, Question
from qmind_ros.decision.fit.policy import learn_policy
from qmind_ros.decision.fit.trials import HeldOut
from qmind_ros.decision.spec import DECISION_KEYS, parse_decision
from qmind_ros.model.archive import Arrays
from qmind_ros.model.policy_arrays import policy_from_arrays, policy_to_arrays
from qmind_ros.settings import parse_settings

INTENTS = ("give", "take", "leave")
PERIOD = 0.05
UNSURE = (0.34, 0.33, 0.33)
GIVE = (0.9998, 0.0001, 0.0001)
TAKE = (0.0001, 0.9998, 0.0001)
ACTS = """actions:
  receive: {give: 0, take: 1, leave: 1}
  offer: {give: 1, take: 0, leave: 1}
  rest: {give: 1, take: 1, leave: 0}
"""
WITH_ASK = ACTS + "  ask: 0.2\n"


def spec_of(text, intents=INTENTS):
    keys = parse_settings(text, "task.yaml").keys(["actions"], DECISION_KEYS)
    return parse_decision(keys, intents)


def arrays_of(policy):
    return {name: np.asarray(value) for name, value in policy_to_arrays(policy).items()}


def from_arrays(arrays, spec):
    return policy_from_arrays(Arrays(arrays), spec)


def drifting(count, seed=0, frames=40, signal=0.35, boldness=1.0, d=3):
    """Exact posteriors of a noisy drift towards the true intent; overconfident if bold."""
    rng, episodes = np.random.default_rng(seed), []
    for intent in rng.integers(d, size=count):
        seen = rng.normal(size=(frames, d)) + signal * np.eye(d)[intent]
        logits = boldness * signal * seen.cumsum(axis=0)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        beliefs = odds / odds.sum(axis=1, keepdims=True)
        episodes.append(HeldOut(np.arange(frames) * PERIOD, beliefs, np.full(frames, intent)))
    return episodes


def streaming(count, seed=0, turns=10):
    """Streams in which the intent changes every two seconds."""
    streams = []
    for number in range(count):
        parts = drifting(turns, seed + number, signal=0.6)
        beliefs = np.concatenate([part.probabilities for part in parts])
        labels = np.concatenate([part.labels for part in parts])
        streams.append(HeldOut(np.arange(len(labels)) * PERIOD, beliefs, labels, number))
    return streams


class Scene:
    """A decider, a clock, and all that the decider has said."""

    def __init__(self, text=WITH_ASK, episodes=None, people=4):
        spec = spec_of(text)
        policy = learn_policy(spec, drifting(150) if episodes is None else episodes, people=people)
        self.decider = Decider(spec, policy, inputs=("hand", "gaze"), episode_gap=2.0)
        self.now_ns, self.frame, self.events = 10**18, 0, []

    def show(self, belief, seconds=PERIOD, people=("",), age=0.0, **fields):
        for _ in range(round(seconds / PERIOD)):
            self.wait(PERIOD)
            for person in people:
                stamp_ns = self.now_ns - round(age * 1e9)
                estimate = Estimate(stamp_ns, person, 0, self.frame * PERIOD, belief)
                self.events += self.decider.on_estimate(estimate._replace(**fields), self.now_ns)
            self.frame += 1

    def show_until_asked(self, belief=UNSURE, **fields):
        before = len(self.questions("open"))
        for _ in range(400):
            self.show(belief, **fields)
            if len(self.questions("open")) > before:
                return self.questions("open")[-1]
        raise AssertionError("the robot never asked")

    def wait(self, seconds):
        self.now_ns += round(seconds * 1e9)
        self.events += self.decider.tick(self.now_ns)

    def answer(self, question, option, **fields):
        answer = Answer(self.now_ns, question.id, question.person, option)._replace(**fields)
        self.events += self.decider.on_answer(answer, self.now_ns)

    def questions(self, state):
        return [e for e in self.events if isinstance(e, Question) and e.state == state]

    @property
    def commitments(self):
        return [event for event in self.events if isinstance(event, Commitment)]

    @property
    def decision(self):
        return [event for event in self.events if isinstance(event, Decision)][-1]
