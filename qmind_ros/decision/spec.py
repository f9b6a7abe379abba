"""The part of a task file that says what mistakes, delay and questions cost."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from qmind_ros.belief.targets.parameters import NONE
from qmind_ros.decision.events import Commitment
from qmind_ros.decision.shortlist import LISTED, RANKS, WAIT
from qmind_ros.errors import suggest
from qmind_ros.settings import Setting, parse_settings
from qmind_ros.spelling import as_known, folded

DECISION_KEYS = (
    "delay_cost",
    "deadline",
    "max_error",
    "fallback",
    "stale_after",
    "retract_after",
    "asking",
    "questions",
)
ASK, OTHERWISE = "ask", "otherwise"
MOST_ACTIONS = 256
MOST_QUESTIONS = 16
MOST_OPTIONS = 64
MOST_ASKS = 8
MOST_COST = 1e12
MOST_SECONDS = 86_400.0


@dataclass(frozen=True, eq=False)
class QuestionSpec:
    name: str
    text: str
    options: tuple[str, ...]
    meant_by: np.ndarray  # (options, d) bool: who would give each answer, as far as the task says
    cost: float | None = None  # None for that of the `ask` row


@dataclass(frozen=True)
class Asking:
    timeout: float = 5.0
    cooldown: float = 1.0
    most_asks: int = 2
    accuracy: float = 0.95
    synonyms: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # of options


@dataclass(frozen=True, eq=False)
class DecisionSpec:
    intents: tuple[str, ...]
    actions: tuple[str, ...]  # in the task's order, with `ask` if it has one
    costs: np.ndarray  # (actions, d)
    questions: tuple[QuestionSpec, ...] = ()
    asking: Asking = field(default_factory=Asking)
    delay_cost: float | None = None  # None leaves it to the trainer
    deadline: float = math.inf
    max_error: float | None = None
    fallback: str | None = None
    stale_after: float | None = None  # None leaves it to the trainer
    retract_after: float = 0.3
    has_targets: bool = False  # if so, its intents are RANKS, and an action has a row for each

    @cached_property
    def acts(self) -> tuple[str, ...]:
        """The actions that the robot can commit to."""
        return tuple(name for name in self.actions if name != ASK)

    @cached_property
    def least_costs(self) -> np.ndarray:
        """(d,) what each intent costs a robot that knows it."""
        least = self._act_costs.min(axis=0)
        return np.full_like(least, least[0]) if self.has_targets else least

    @cached_property
    def regrets(self) -> np.ndarray:
        """(acts, d) the cost beyond the least. A commitment is wrong where this is positive."""
        return self._act_costs - self.least_costs

    @cached_property
    def stake(self) -> float:
        """The scale of the costs: the best blind guess's regret, and 1 where each error costs 1."""
        d = len(self.intents)
        return float(self.regrets.sum(axis=1).min()) / max(d - 1, 1) or 1.0

    @cached_property
    def prices(self) -> np.ndarray:
        """(questions, d) what each question adds to the cost of the action that follows it."""
        prices = np.empty((len(self.questions), len(self.intents)))
        for row, question in zip(prices, self.questions, strict=True):
            if question.cost is None:
                row[:] = np.maximum(self.costs[self.actions.index(ASK)] - self.least_costs, 0)
            else:
                row[:] = question.cost
        return prices

    def column_of(self, intent: str, target: str = "") -> int | None:
        """That of what a person meant, for a commitment to `target`; None if there is none."""
        if self.has_targets:
            return 0 if folded(intent) == folded(target) else len(RANKS) - 1
        name = as_known(intent, self.intents)
        return self.intents.index(name) if name in self.intents else None

    def regret(self, commitment: Commitment, meant: str) -> float:
        """0 where that cannot be told."""
        column = self.column_of(meant, commitment.target) if meant else None
        if column is None or commitment.action not in self.acts:
            return 0.0
        return float(self.regrets[self.acts.index(commitment.action), column])

    @property
    def _act_costs(self) -> np.ndarray:
        return self.costs[[name != ASK for name in self.actions]]


def parse_decision(keys: Mapping[str, Setting], intents: Sequence[str]) -> DecisionSpec:
    """Read `actions`, and those of DECISION_KEYS that are among the task's top-level `keys`."""
    has_targets = "targets" in keys
    intents = RANKS if has_targets else tuple(intents)
    rows = _parse_actions(keys["actions"], intents, has_targets)
    acts = [name for name in rows if name != ASK]
    if has_targets and not any(np.ptp(rows[name]) for name in acts):
        keys["actions"].refuse("add an action for a target, like `assist: {right: 0, wrong: 1}`.")
    if not acts:
        keys["actions"].refuse("there is no action to commit to. Add one besides `ask`.")
    ranges = {
        "delay_cost": (0.0, MOST_COST),
        "deadline": (0.001, MOST_SECONDS),
        "max_error": (0.0001, 0.5),
        "stale_after": (0.01, MOST_SECONDS),
        "retract_after": (0.0, MOST_SECONDS),
    }
    given: dict = {key: keys[key].number(*ranges[key]) for key in ranges if key in keys}
    if "fallback" in keys:
        given["fallback"] = _one_of(keys["fallback"], acts, "an action to commit to")
    if "questions" in keys:
        if has_targets:
            keys["questions"].refuse(
                "with targets, the `ask` row makes the questions. Remove this."
            )
        given["questions"] = _parse_questions(keys["questions"], intents, ASK in rows)
    elif ASK in rows:
        given["questions"] = (_which_target() if has_targets else _which_intent(intents),)
    if "asking" in keys:
        if "questions" not in given:
            keys["asking"].refuse("there is nothing to ask. Add an `ask` action, or `questions`.")
        given["asking"] = _parse_asking(keys["asking"], None if has_targets else given["questions"])
    actions = tuple(name for name, block in rows.items() for _ in block)
    costs = np.concatenate(list(rows.values()))
    return DecisionSpec(intents, actions, costs, has_targets=has_targets, **given)


def _which_intent(intents: tuple[str, ...]) -> QuestionSpec:
    everyone = np.eye(len(intents), dtype=bool)
    return QuestionSpec(ASK, "Which of these do you mean?", intents, everyone)


def _which_target() -> QuestionSpec:
    meant_by = np.eye(LISTED + 1, len(RANKS), dtype=bool)
    meant_by[-1, -1] = True
    return QuestionSpec(ASK, "Which of these do you want?", (*RANKS[:LISTED], NONE), meant_by)


def with_costs(spec: DecisionSpec, text: str) -> DecisionSpec:
    """`spec` with the costs in `text`, YAML such as "{ask: 0.5, delay_cost: 0.1}".

    Its keys are actions, each with a whole row as in the task file, and `delay_cost`.
    """
    if not text.strip():
        return spec
    costs, delay_cost = spec.costs.copy(), spec.delay_cost
    for key, setting in parse_settings(text, "costs").entries().items():
        name = as_known(_action_name(key), spec.actions)
        if name in spec.actions:
            own = np.array(spec.actions) == name
            block = _parse_block(name, setting, spec.intents, spec.has_targets)
            if spec.has_targets and len(block) != own.sum():
                setting.refuse("give it one number, or `right` and `wrong`, as the task does.")
            costs[own] = block
        elif name == "delay_cost":
            delay_cost = setting.number(0, MOST_COST)
        else:
            setting.refuse(
                f"no such action. {suggest(name, [*dict.fromkeys(spec.actions), 'delay_cost'])}"
            )
    return replace(spec, costs=costs, delay_cost=delay_cost)


def _action_name(key: str) -> str:
    return ASK if key.lower() == ASK else key


def _one_of(setting: Setting, known: Sequence[str], what: str) -> str:
    if (name := as_known(setting.text(), known)) not in known:
        setting.refuse(f"'{name}' is not {what}. {suggest(name, known)}")
    return name


def _parse_actions(
    setting: Setting, intents: tuple[str, ...], has_targets: bool
) -> dict[str, np.ndarray]:
    entries = setting.entries()
    if len(entries) > MOST_ACTIONS:
        setting.refuse(f"a task may have at most {MOST_ACTIONS} actions. Merge some.")
    rows = {
        _action_name(name): _parse_block(name, row, intents, has_targets)
        for name, row in entries.items()
    }
    if len(rows) < len(entries):
        setting.refuse("`ask` is given twice. Remove one.")
    return rows


def _parse_block(
    name: str, setting: Setting, intents: tuple[str, ...], has_targets: bool
) -> np.ndarray:
    """An action's rows: one, or one for each of the likeliest targets."""
    if not has_targets:
        return np.array([_parse_row(setting, intents)])
    if name == WAIT:
        setting.refuse(f"`{WAIT}` is what the robot does while no target is wanted. Rename this.")
    if not setting.is_mapping or _action_name(name) == ASK:
        return np.full((1, len(RANKS)), setting.number(-MOST_COST, MOST_COST))
    keys = setting.keys(required=("right", "wrong"))
    right, wrong = (keys[key].number(-MOST_COST, MOST_COST) for key in ("right", "wrong"))
    if wrong <= right:
        setting.refuse("the wrong target must cost more than the right one.")
    return np.where(np.eye(LISTED, len(RANKS)), right, wrong)


def _parse_row(setting: Setting, intents: tuple[str, ...]) -> list[float]:
    if not setting.is_mapping:
        if setting.items()[:1] != [setting]:
            setting.refuse(f"name the intent of each cost, like {{{intents[0]}: 0, ...}}.")
        return [setting.number(-MOST_COST, MOST_COST)] * len(intents)
    cells = {as_known(name, intents): cell for name, cell in setting.entries().items()}
    usual = [cells.pop(key) for key in [*cells] if key.lower() == OTHERWISE and key not in intents]
    for name, cell in cells.items():
        if name not in intents:
            cell.refuse(f"'{name}' is not an intent. {suggest(name, [*intents, OTHERWISE])}")
    holes = [name for name in intents if name not in cells]
    if holes and len(usual) != 1:
        setting.refuse(f"there is no cost under '{holes[0]}'. Give one, or one for `{OTHERWISE}`.")
    return [(cells.get(name) or usual[0]).number(-MOST_COST, MOST_COST) for name in intents]


def _parse_asking(setting: Setting, questions: Sequence[QuestionSpec] | None) -> Asking:
    keys = setting.keys(optional=("timeout", "cooldown", "most_asks", "accuracy", "synonyms"))
    ranges = {"timeout": (0.01, MOST_SECONDS), "cooldown": (0, MOST_SECONDS), "accuracy": (0.5, 1)}
    given: dict = {key: keys[key].number(*ranges[key]) for key in ranges if key in keys}
    if "most_asks" in keys:
        given["most_asks"] = keys["most_asks"].integer(0, MOST_ASKS)
    if "synonyms" in keys:
        given["synonyms"] = _parse_synonyms(keys["synonyms"], questions)
    return Asking(**given)


def _parse_synonyms(
    setting: Setting, questions: Sequence[QuestionSpec] | None
) -> dict[str, tuple[str, ...]]:
    if questions is None:  # the targets are not known yet
        return {name: words.names() for name, words in setting.entries().items()}
    options = list(dict.fromkeys(option for each in questions for option in each.options))
    synonyms = {}
    for name, words in setting.entries().items():
        if (option := as_known(name, options)) not in options:
            words.refuse(f"'{name}' is not an option of any question. {suggest(name, options)}")
        synonyms[option] = words.names()
    for question in questions:
        meanings: dict[str, str] = {}
        for option in question.options:
            for word in (option, *synonyms.get(option, ())):
                if (other := meanings.setdefault(folded(word), option)) != option:
                    setting.refuse(f"'{word}' would mean both '{other}' and '{option}'. Keep one.")
    return synonyms


def _parse_questions(
    setting: Setting, intents: tuple[str, ...], has_ask_row: bool
) -> tuple[QuestionSpec, ...]:
    entries = setting.entries()
    if not 1 <= len(entries) <= MOST_QUESTIONS:
        setting.refuse(f"list from 1 to {MOST_QUESTIONS} questions, or leave `questions` out.")
    questions = []
    for name, entry in entries.items():
        keys = entry.keys(required=["text"], optional=["options", "cost"])
        if "cost" not in keys and not has_ask_row:
            entry.refuse("the key 'cost' is missing. Add it, or an `ask` action whose cost to use.")
        options, meant_by = intents, np.eye(len(intents), dtype=bool)
        if "options" in keys:
            options, meant_by = _parse_options(keys["options"], intents)
        cost = keys["cost"].number(0, MOST_COST) if "cost" in keys else None
        questions.append(QuestionSpec(name, keys["text"].text(), options, meant_by, cost))
    return tuple(questions)


def _parse_options(
    setting: Setting, intents: tuple[str, ...]
) -> tuple[tuple[str, ...], np.ndarray]:
    """A list of options, or a mapping from each to the intents of those who would choose it."""
    if setting.is_mapping:
        meanings = {
            option: [_one_of(item, intents, "an intent") for item in members.items()]
            for option, members in setting.entries().items()
        }
    else:
        meanings = {option: [as_known(option, intents)] for option in setting.names()}
    if not 2 <= len(meanings) <= MOST_OPTIONS:
        setting.refuse(f"a question needs from 2 to {MOST_OPTIONS} options, like [yes, no].")
    if len({folded(option) for option in meanings}) < len(meanings):
        setting.refuse("two options differ only in letter case. Rename one.")
    meant_by = [[intent in meaning for intent in intents] for meaning in meanings.values()]
    return tuple(meanings), np.array(meant_by)
