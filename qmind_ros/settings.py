"""A YAML file as typed settings, whose errors name the file, the line and the key."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NoReturn

import yaml

from qmind_ros.errors import QmindError, suggest

MOST_NESTING = 16
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Setting:
    """One YAML value. It stays text until its reader says which type it wants.

    So an intent may be called `no` or `007`, and `1e-3` is a number, as the user meant.
    """

    node: yaml.Node
    source: str
    path: str = ""

    def refuse(self, problem: str) -> NoReturn:
        key = f", {self.path}" if self.path else ""
        raise QmindError(f"{self.source}, line {self.node.start_mark.line + 1}{key}: {problem}")

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node, yaml.MappingNode)

    @property
    def is_empty(self) -> bool:
        return self.node.value == ""

    def text(self) -> str:
        if not isinstance(self.node, yaml.ScalarNode) or not self.node.value.strip():
            self.refuse("expected one value. Put quotes round text that has { } [ ] or : in it.")
        return str(self.node.value).strip()

    def number(self, low: float = -math.inf, high: float = math.inf) -> float:
        text = self.text()
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            self.refuse(f"'{text}' is not a number. Write it like 2 or 0.5, with no unit.")
        if not low <= value <= high:
            self.refuse(f"{text} is out of range. Use a value from {low:g} to {high:g}.")
        return value

    def integer(self, low: int, high: int) -> int:
        value = self.number(low, high)
        if not value.is_integer():
            self.refuse(f"{value:g} is not a whole number.")
        return int(value)

    def flag(self) -> bool:
        if (word := self.text().lower()) not in _TRUTH:
            self.refuse(f"'{word}' is neither true nor false.")
        return _TRUTH[word]

    def items(self) -> list["Setting"]:
        """The members of a list. A single value is a list of one."""
        if not isinstance(self.node, yaml.SequenceNode):
            return [self]
        return [Setting(node, self.source, self.path) for node in self.node.value]

    def names(self) -> tuple[str, ...]:
        """A list of names, each given once."""
        names: dict[str, None] = {}
        for item in self.items():
            if item.text() in names:
                item.refuse(f"'{item.text()}' is listed twice. Remove one.")
            names[item.text()] = None
        return tuple(names)

    def entries(self) -> dict[str, "Setting"]:
        """A mapping whose keys are the user's own names."""
        return {key.text(): value for key, value in self._pairs()}

    def keys(
        self, required: Iterable[str] = (), optional: Iterable[str] = ()
    ) -> dict[str, "Setting"]:
        """A mapping whose keys are ours, in any letter case."""
        needed = list(required)
        known, found = [*needed, *optional], {}
        for key, value in self._pairs():
            name = key.text().lower()
            if name not in known:
                key.refuse(f"unknown key '{key.text()}'. {suggest(name, known)}")
            if name in found:
                key.refuse(f"'{name}' is given twice. Remove one.")
            found[name] = value
        for name in needed:
            if name not in found:
                self.refuse(f"the key '{name}' is missing. Add it.")
        return found

    def _pairs(self) -> list[tuple["Setting", "Setting"]]:
        if not self.is_mapping:
            self.refuse("expected `key: value` lines.")
        pairs = {}
        for key_node, value_node in self.node.value:
            key = Setting(key_node, self.source, self.path)
            if key.text() in pairs:
                key.refuse(f"'{key.text()}' is given twice. Remove one.")
            path = f"{self.path}.{key.text()}".removeprefix(".")
            pairs[key.text()] = key, Setting(value_node, self.source, path)
        return list(pairs.values())


def parse_settings(text: str, source: str) -> Setting:
    """The top of a YAML document. `source` names it in errors."""
    try:
        _check_nesting(text, source)
        node = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise QmindError(
            f"{source}, line {line}: not valid YAML: {error.problem}. Indent with spaces, "
            'and put quotes round names such as "face_{person}".'
        ) from None
    except yaml.YAMLError as error:
        raise QmindError(f"{source} is not YAML text: {error}") from None
    if node is None:
        raise QmindError(f"{source} is empty. `qmind init BAG` writes a task file to start from.")
    return Setting(node, source)


def _check_nesting(text: str, source: str) -> None:
    depth = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MOST_NESTING:
            raise QmindError(f"{source} is nested more than {MOST_NESTING} levels deep.")
