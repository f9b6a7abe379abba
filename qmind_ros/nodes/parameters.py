"""Node parameters, each declared once with its default, range and description."""

import difflib
import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.exceptions import InvalidParameterValueException
from rclpy.node import Node
from rclpy.parameter import Parameter

from qmind_ros.errors import QmindError, suggest

# For the constructor of a node with `Parameters`, which can then see names that are misspelt.
SHOW_OVERRIDES: dict[str, Any] = {"automatically_declare_parameters_from_overrides": True}
_RCLPYS_OWN = {"use_sim_time", "start_type_description_service"}
_TRUTH = {"true": True, "yes": True, "on": True, "1": True}
_TRUTH |= {"false": False, "no": False, "off": False, "0": False}


@dataclass(frozen=True)
class Option:
    """One parameter. Its type is that of its default: bool, int, float, str or a list of str."""

    name: str
    default: Any
    description: str
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    live: bool = False  # whether it can be changed while the node runs

    def read(self, given: Any) -> Any:
        """The value that the user meant, whichever type YAML made of it."""
        if isinstance(self.default, bool):
            if str(given).lower() not in _TRUTH:
                raise self._refusal(given, "Use true or false.")
            return _TRUTH[str(given).lower()]
        if isinstance(self.default, int | float):
            return self._number(given)
        if isinstance(self.default, list):
            return [str(item) for item in (given if isinstance(given, list) else [given]) if item]
        if not isinstance(given, str | int):
            raise self._refusal(given, "Give text, in quotes.")
        if self.choices and str(given).lower() not in self.choices:
            raise self._refusal(given, suggest(str(given), self.choices))
        return str(given).lower() if self.choices else str(given)

    def _number(self, given: Any) -> float:
        low, high = self.limits or (-math.inf, math.inf)
        whole = isinstance(self.default, int)
        try:
            number = float(str(given))
        except ValueError:
            number = math.nan
        if not low <= number <= high or (whole and not number.is_integer()):
            kind = "whole number" if whole else "number"
            raise self._refusal(given, f"Use a {kind} from {low:g} to {high:g}.")
        return int(number) if whole else number

    def _refusal(self, given: Any, remedy: str) -> QmindError:
        return QmindError(f"The parameter '{self.name}' cannot be {given!r}. {remedy}")

    def descriptor(self) -> ParameterDescriptor:
        # With a static type, ROS would refuse 10 for a float before `read` could take it.
        descriptor = ParameterDescriptor(
            description=self.description,
            additional_constraints=" | ".join(self.choices),
            read_only=not self.live,
            dynamic_typing=True,
        )
        if self.limits and isinstance(self.default, int):
            low, high = map(int, self.limits)
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
        elif self.limits:
            start, end = map(float, self.limits)
            descriptor.floating_point_range = [FloatingPointRange(from_value=start, to_value=end)]
        return descriptor


class Parameters:
    """The values of a node's options, as `parameters["rate"]`.

    `on_change` gets the new values before they take effect, and refuses them with a QmindError.
    """

    def __init__(
        self,
        node: Node,
        options: Iterable[Option],
        on_change: Callable[[dict[str, Any]], None] = lambda changed: None,
    ) -> None:
        self._options = {option.name: option for option in options}
        given = _take_back_overrides(node)
        self._values = {name: _declare(node, option) for name, option in self._options.items()}
        _check_undeclared(node, given, self._options)
        self._on_change = on_change
        self._logger = node.get_logger()
        node.add_on_set_parameters_callback(self._set)

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def _set(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            changed = {
                given.name: self._options[given.name].read(given.value)
                for given in parameters
                if given.name in self._options
            }
            if changed:
                self._on_change(changed)
        except QmindError as error:
            self._logger.error(f"{error} Nothing was changed.")
            return SetParametersResult(successful=False, reason=str(error))
        self._values.update(changed)
        return SetParametersResult(successful=True)


def _declare(node: Node, option: Option) -> Any:
    try:
        declared = node.declare_parameter(option.name, option.default, option.descriptor())
    except InvalidParameterValueException:
        low, high = option.limits or (-math.inf, math.inf)
        raise QmindError(
            f"The parameter '{option.name}' is out of range. Use a number from {low:g} to {high:g}."
        ) from None
    return option.read(option.default if declared.value is None else declared.value)


def _take_back_overrides(node: Node) -> set[str]:
    """The names of all parameters that were given. Each can then be declared as it should be."""
    names = node.get_parameters_by_prefix("").keys() - _RCLPYS_OWN
    for name in names:
        node.undeclare_parameter(name)
    return names


def _check_undeclared(node: Node, given: set[str], known: Collection[str]) -> None:
    """ROS passes over these in silence. Most are for other nodes, through `/**`, but not all."""
    for name in given.difference(known):
        if (stem := name.partition(".")[0]) in known:
            raise QmindError(f"The parameter '{stem}' is text. Put its value in quotes.")
        if close := difflib.get_close_matches(name, known, n=1, cutoff=0.8):
            node.get_logger().warning(f"There is no parameter '{name}'. Did you mean '{close[0]}'?")
