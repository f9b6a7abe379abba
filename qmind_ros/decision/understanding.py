"""Which option a person means by what they said or typed."""

import re
from collections.abc import Mapping, Sequence

from qmind_ros.belief.targets.parameters import NONE
from qmind_ros.decision.events import NONE_OF_THESE, Question
from qmind_ros.spelling import folded

_FILLERS = frozenset(("the", "one", "option", "number", "please", "um", "uh", "thanks"))
_PLACES = (
    ("1", "1st", "one", "first"),
    ("2", "2nd", "two", "second"),
    ("3", "3rd", "three", "third"),
    ("4", "4th", "four", "fourth"),
    ("5", "5th", "five", "fifth"),
    ("6", "6th", "six", "sixth"),
    ("7", "7th", "seven", "seventh"),
    ("8", "8th", "eight", "eighth"),
    ("9", "9th", "nine", "ninth"),
    ("10", "10th", "ten", "tenth"),
)
_YES = ("yes", "this", "that", "yes this", "yes that")
_NEITHER = ("none", "neither", "none of them", "something else")
_NO = ("no", NONE_OF_THESE, *_NEITHER)

Synonyms = Mapping[str, Sequence[str]]  # other words for an option


def synonyms_for(question: Question, given: Synonyms) -> Synonyms:
    """Among targets "no" is `none`, and "yes" is the target if only one is offered."""
    if not question.option_poses:
        return {NONE_OF_THESE: _NEITHER, **given}
    usual = {NONE: _NO} | ({question.options[0]: _YES} if len(question.options) == 2 else {})
    return {option: (*given.get(option, ()), *usual.get(option, ())) for option in question.options}


def meant_option(said: str, options: Sequence[str], synonyms: Synonyms) -> str | None:
    """The option named by itself, a synonym or its place in the list; None if that is unclear.

    All of the words must fit. Looking for an option among them would take "not the first" for it.
    """
    if exact := [option for option in options if folded(option) == folded(said.strip())]:
        return exact[0]
    named = [(name, option) for option in options for name in (option, *synonyms.get(option, ()))]
    for names in (named, _by_place(options)):
        for plain in (_words, _key_words):
            meant = {option for name, option in names if plain(said) and plain(name) == plain(said)}
            if meant:
                return meant.pop() if len(meant) == 1 else None
    return None


def _by_place(options: Sequence[str]) -> list[tuple[str, str]]:
    """Among options that hold numbers, "2" could mean two things, and only "second" is a place."""
    has_numbers = any(re.search(r"\d", option) for option in options)
    names = [("last", option) for option in options[-1:]]
    for place, option in enumerate(options):
        words = _PLACES[place] if place < len(_PLACES) else (str(place + 1),)
        names += [(word, option) for word in (words[3:] if has_numbers else words)]
    return names


def _words(text: str) -> list[str]:
    return re.findall(r"-?\d+(?:\.\d+)?|[^\W\d_]+", re.sub(r"(?<=\w)-", " ", folded(text)))


def _key_words(text: str) -> list[str]:
    return [word for word in _words(text) if word not in _FILLERS]
