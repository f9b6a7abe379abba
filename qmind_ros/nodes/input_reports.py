"""Diagnostics of the belief node's inputs, which name the topic and what is wrong with it."""

import time
from collections.abc import Iterator

from qmind_ros.nodes.diagnostics import ERROR, OK, WARN, Report
from qmind_ros.nodes.inputs import MOST_PERSON_TOPICS, Inputs
from qmind_ros.sensing.names import absolute
from qmind_ros.sensing.source import InputHealth
from qmind_ros.sensing.spec import InputSpec, SensingSpec
from qmind_ros.sensing.targets.framer import TargetFramer

_DISCOVERY_SECONDS = 1.5  # DDS may need this long to find a publisher
_SLOW_SHARE = 0.5  # of the rate in training


class InputReports:
    def __init__(self, spec: SensingSpec, namespace: str, inputs: Inputs) -> None:
        self._specs = {each.name: each for each in spec.inputs}
        self._namespace = namespace
        self._inputs = inputs
        self._patient_until = time.monotonic() + _DISCOVERY_SECONDS
        self._before: dict[str, InputHealth] = {}

    def describe(self, healths: list[InputHealth], people: int) -> Iterator[Report]:
        in_view = any(self._specs[each.name].is_personal and not each.silent for each in healths)
        for health in healths:
            level, message = self._verdict(self._specs[health.name], health, in_view)
            self._before[health.name] = health
            yield Report(f"input {health.name}", level, message, _values(health))
        values: dict[str, object] = {"people": people, "subscriptions": len(self._inputs)}
        if self._inputs.turned_away:
            message = (
                f"Topics past the first {MOST_PERSON_TOPICS} are not read. "
                "Make the tracker destroy the publishers of people who have left."
            )
            yield Report("people", ERROR, message, values)
        else:
            yield Report("people", OK, "Following everyone who is seen.", values)

    def describe_targets(self, framer: TargetFramer) -> Report:
        targets = framer.targets
        values: dict[str, object] = {"targets": len(targets.ids), "frame": targets.frame}
        if targets.fault and time.monotonic() >= self._patient_until:
            cause = self._inputs.why_silent(framer.list_topic) if framer.list_topic else ""
            message = f"Targets are missing: {targets.fault}. {cause}".strip()
            return Report("targets", ERROR if cause else WARN, message, values)
        return Report("targets", OK, f"{len(targets.ids)} are present.", values)

    def _verdict(self, spec: InputSpec, health: InputHealth, in_view: bool) -> tuple[bytes, str]:
        if health.silent:
            return self._silence(spec, health, in_view)
        before = self._before.get(health.name)
        for cause, count in health.drops.items():
            if count > (before.drops.get(cause, 0) if before else 0):
                return WARN, f"A message of {health.origin} was dropped: {cause}."
        if health.invalid > (before.invalid if before else 0):
            return WARN, f"{health.origin} has invalid values, which count as missing."
        if 0 < health.rate < _SLOW_SHARE * health.usual_rate:
            return WARN, f"{health.origin} comes at under half its rate in training."
        return OK, f"Receiving {health.origin}."

    def _silence(self, spec: InputSpec, health: InputHealth, in_view: bool) -> tuple[bytes, str]:
        if time.monotonic() < self._patient_until:
            return OK, f"Waiting for {health.origin}."
        topic = absolute(spec.first_topic, self._namespace)
        if cause := self._inputs.why_silent(topic):
            return ERROR, f"{health.origin} is silent. {cause}"
        # An empty room is no fault, but an input that has never been heard may be misspelt.
        if spec.is_personal and not in_view and health.messages:
            return OK, f"No one is in view of {health.origin}."
        return WARN, f"{health.origin} is silent. {health.hint}".strip()


def _values(health: InputHealth) -> dict[str, object]:
    return {
        "origin": health.origin,
        "rate (Hz)": health.rate,
        "rate in training (Hz)": health.usual_rate,
        "age (s)": "never heard" if health.age is None else health.age,
        "messages": health.messages,
        "invalid": health.invalid,
        "late": health.late,
        "dropped": sum(health.drops.values()),
        **{f"dropped because {cause}": count for cause, count in health.drops.items()},
    }
