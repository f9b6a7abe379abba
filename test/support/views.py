"""Beliefs and decisions made to order, for the tests of what is shown."""

from qmind_ros.belief.estimate import Estimate
from qmind_ros.decision.events import Decision
from qmind_ros.nodes.runtime import MESSAGES

INTENTS = ("give", "take", "leave")
LEANING = (0.7, 0.2, 0.1)
SECOND = 10**9


def belief(person="", elapsed=0.0, probabilities=LEANING, intents=INTENTS, episode=1, **more):
    return MESSAGES.belief(Estimate(0, person, episode, elapsed, probabilities, **more), intents)


def decision(person="", probabilities=LEANING, episode=1, **more):
    costs = {"action": "ask", "actions": ["ask"], "expected_costs": [1.0]}
    event = Decision(
        0, person, episode, intents=INTENTS, probabilities=probabilities, **costs, **more
    )
    return MESSAGES.event(event)
