"""`qmind questions`: fit HSM and the joint model to a table of answer counts, and explain both."""

import argparse
import json
import math
import sys
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from qmind_ros.errors import QmindError, suggest
from qmind_ros.hsm.poll import Poll, read_poll
from qmind_ros.hsm.search import MOST_DIMENSION, SIGNIFICANT, candidate_structures
from qmind_ros.hsm.structure import Structure, smallest_structure, with_even_ranks
from qmind_ros.hsm.summary import summarise
from qmind_ros.spelling import folded

SHOWN_CANDIDATES = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", type=Path, help="CSV with the columns first,first_value,second,second_value,count"
    )
    parser.add_argument(
        "--incompatible",
        action="extend",
        nargs="+",
        default=[],
        metavar="A,B",
        help="groups of questions whose order matters; all others are compatible (default: choose)",
    )
    parser.add_argument(
        "--dimensions",
        metavar="2,3",
        help="the dimension of each of those groups (default: choose)",
    )
    parser.add_argument(
        "--ranks",
        action="extend",
        nargs="+",
        default=[],
        metavar="C=2,1,1,2",
        help="the rank of each of a question's answers (default: as even as can be)",
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of tables")


def run(arguments: argparse.Namespace) -> None:
    poll = read_poll(arguments.file)
    for warning in poll.warnings:
        print(f"qmind: {warning}", file=sys.stderr)
    groups = _parse_groups(arguments.incompatible, poll)
    if arguments.dimensions or arguments.ranks:
        summary = summarise(poll, [_given_structure(arguments, groups, poll)], False)
    else:
        summary = summarise(poll, candidate_structures(poll, groups), True)
    if arguments.json:
        print(json.dumps(summary, indent=2))
    else:
        _explain(summary, Console(markup=False, highlight=False, emoji=False))


def _question(name: str, poll: Poll) -> int:
    known = list(map(folded, poll.questions))
    if folded(name.strip()) not in known:
        raise QmindError(f"The file has no question '{name}'. {suggest(name, poll.questions)}")
    return known.index(folded(name.strip()))


def _whole_numbers(text: str, count: int, option: str, each: str) -> list[int]:
    words = [word.strip() for word in text.split(",")]
    if len(words) != count or not set(words) <= {str(n + 1) for n in range(MOST_DIMENSION)}:
        raise QmindError(
            f"{option} has '{text}'. Give {count} whole numbers from 1 to {MOST_DIMENSION}, "
            f"one for each {each}, with commas between them."
        )
    return [int(word) for word in words]


def _parse_groups(words: list[str], poll: Poll) -> list[tuple[int, ...]]:
    groups = [tuple(sorted({_question(name, poll) for name in w.split(",")})) for w in words]
    for word, group in zip(words, groups, strict=True):
        if len(group) < 2:
            raise QmindError(f"--incompatible has '{word}'. Name two questions or more, like A,B.")
    return list(dict.fromkeys(groups))


def _given_structure(
    arguments: argparse.Namespace, groups: list[tuple[int, ...]], poll: Poll
) -> Structure:
    if not groups:
        raise QmindError("--dimensions and --ranks describe groups. Give --incompatible too.")
    structure = smallest_structure(poll.sizes, groups)
    if arguments.dimensions:
        given = _whole_numbers(arguments.dimensions, len(groups), "--dimensions", "group")
        dimensions = [*given, *structure.dimensions[len(groups) :]]
        structure = with_even_ranks(poll.sizes, structure.groups, dimensions)
    for name, ranks in zip(poll.questions, structure.ranks, strict=True):
        if 0 in ranks:
            raise QmindError(f"'{name}' needs {len(ranks)} dimensions. Raise --dimensions.")
    for word in arguments.ranks:
        name, _, numbers = word.rpartition("=")
        question = _question(name or word, poll)
        ranks = tuple(_whole_numbers(numbers, poll.sizes[question], "--ranks", "answer"))
        if sum(ranks) != (span := sum(structure.ranks[question])):
            raise QmindError(f"--ranks has '{word}'. Make them add up to its {span} dimensions.")
        structure = structure.with_ranks(question, ranks)
    return structure


def _table(title: str, columns: list[str], rows: list[list[str]]) -> Table:
    table = Table(*columns, title=title, title_justify="left", box=box.SIMPLE_HEAD, min_width=48)
    for row in rows:
        table.add_row(*row)
    return table


def _explain(summary: dict, console: Console) -> None:
    joint = [summary[key]["joint"] for key in ("g2", "parameters", "aic")]
    models = [["joint: order never matters", f"{joint[0]:.3f}", str(joint[1]), f"{joint[2]:.1f}"]]
    for fit in summary["candidates"][:SHOWN_CANDIDATES]:
        numbers = [f"{fit['g2']:.3f}", str(fit["parameters"]), f"{fit['aic']:.1f}"]
        models.append([f"HSM: {_describe(fit)}", *numbers])
    console.print(_table("Fits (G² of 0 is perfect)", ["Model", "G²", "Parameters", "AIC"], models))
    rates = [
        [question, value, f"{rate:.3f}", f"{summary['rates']['joint'][question][value]:.3f}"]
        for question, answers in summary["rates"]["hsm"].items()
        for value, rate in answers.items()
    ]
    title = "Answer rates with no question before"
    console.print(_table(title, ["Question", "Answer", "HSM", "Joint"], rates))
    tests = [
        [
            " and ".join(test["questions"]),
            f"{test['g2']:.2f} ({test['degrees']})",
            f"{test['p']:.2g}",
            *(["", ""] if test["qq"] is None else [f"{test['qq']:.4f}", f"{test['qq_p']:.2g}"]),
        ]
        for test in summary["order_effects"]
    ]
    if tests:
        console.print(_table("Order effects", ["Questions", "G² (df)", "p", "QQ", "p"], tests))
    for sentence in _conclusions(summary):
        console.print(sentence)


def _describe(fit: dict) -> str:
    groups = " ".join(",".join(group) for group in fit["incompatible"])
    ranks = [f"{name}={','.join(map(str, r))}" for name, r in fit["ranks"].items() if max(r) > 1]
    detail = f"; ranks {' '.join(ranks)}" if ranks else ""
    return f"{groups} incompatible in {math.prod(fit['dimensions'])}-d{detail}"


def _conclusions(summary: dict) -> list[str]:
    winner = "The best-fitting HSM" if summary["preferred"] == "hsm" else "The joint model"
    said = [f"{winner} has the lower AIC, which is G² plus twice the parameters."]
    if summary["p"][summary["preferred"]] < SIGNIFICANT:
        said.append("Even so, it misses these tables by more than chance would.")
    if summary["parameters"]["hsm"] >= summary["parameters"]["saturated"]:
        said.append("That HSM has a parameter for every free cell, so its fit is no evidence.")
    if not summary["order_effects"]:
        said.append("No pair was asked in both orders, so order cannot be tested directly.")
    for test in summary["order_effects"]:
        pair = " and ".join(test["questions"])
        if test["p"] < SIGNIFICANT:
            said.append(f"The order of {pair} changes the answers.")
        if test["qq_p"] is not None and test["qq_p"] < SIGNIFICANT:
            said.append(f"{pair} break the QQ equality, which every HSM obeys.")
    return said
