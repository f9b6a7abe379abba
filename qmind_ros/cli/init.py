"""`qmind init`: a commented task file to start from."""

import argparse
import json
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from qmind_ros.bags.label_sources import BagLabels
from qmind_ros.bags.labels import distinct_intents
from qmind_ros.bags.proposals import Proposal, propose_inputs
from qmind_ros.bags.reader import Bag
from qmind_ros.bags.source import BagSource
from qmind_ros.bags.target_proposals import listed_ids, propose_cues, propose_lists
from qmind_ros.belief.targets.parameters import NONE
from qmind_ros.cli.bag_arguments import add_bag_arguments, bag_sources
from qmind_ros.errors import QmindError
from qmind_ros.files import atomic_write
from qmind_ros.model.task import MOST_INTENTS
from qmind_ros.spelling import folded

_PLACEHOLDERS = ("first_intent", "second_intent")
_EXAMPLE_PLACES = "{places: {left: [1, 1, 0], right: [1, -1, 0]}}   # put in your own"

_TEMPLATE = """\
# What the person may mean to do. {about_intents}
intents: [{intents}]

# rate: 20         # frames a second; measured from the training bags if left out
episode_gap: 2.0   # seconds of silence that end an episode

# What the robot senses. Keep what tells the intents apart: fewer numbers need less data.
# `fields` takes paths such as pose.position or "data[0:3]". {{person}} gives a belief for each id.
inputs:
{inputs}

# What the robot may do, and what that costs under each intent. Rename these, and weigh the errors.
actions:
{actions}
  ask: 0.2   # one number is the cost under every intent

# deadline: 8       # seconds into an episode by which the robot decides
# fallback: {fallback}   # what it then does, if it still cannot tell
# max_error: 0.05   # the share of episodes that may have a wrong commitment
# questions:        # in place of "Which of these do you mean?"
#   first: {{text: "Is it the first?", options: {{yes: {first}, no: [{others}]}}}}
"""

_TARGETS_TEMPLATE = """\
# Which of these things does the person want? `qmind train` needs no bags for this task.
{lists}
# arrive: 0.05   # coming this near ends an episode, and labels it for training

# How the person shows it. A cue `moves` to the target, `points` at it, or `steers` what moves.
inputs:
{inputs}

actions:
  assist: {{right: 0, wrong: 1}}   # the costs of taking it for the right target, and for another
  ask: 0.2
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_bag_arguments(parser)
    parser.add_argument("--out", default="task.yaml", help="the file to write, or - to print it")
    parser.add_argument("--force", action="store_true", help="replace the file if it exists")
    parser.add_argument(
        "--kind",
        choices=("intents", "targets"),
        help="default: targets if the bag lists some, and its labels name no intents",
    )


def run(arguments: argparse.Namespace) -> None:
    out, sources = Path(arguments.out), bag_sources(arguments)
    if arguments.out != "-" and out.exists() and not arguments.force:
        raise QmindError(f"{out} exists. Choose another name with --out, or add --force.")
    text = propose_task(sources, arguments.kind)
    if arguments.out == "-":
        print(text, end="")
        return
    with atomic_write(out) as scratch:
        scratch.write_text(text, encoding="utf-8")
    check = shlex.join(["qmind", "inspect", str(sources[0].path), "--task", str(out)])
    print(f"Wrote {out}. Edit it, then check it with: {check}")


def propose_task(sources: Sequence[BagSource], kind: str | None = None) -> str:
    """Its inputs are from the first bag, and its intents from the labels of all."""
    named: list[str] = []
    for source in sources:
        with Bag(source) as bag:
            named += BagLabels(bag).intents
            if source is sources[0]:
                proposals, lists = propose_inputs(bag), propose_lists(bag)
                ids = listed_ids(bag, lists[0]) if lists else set()
    if not any(each.layout for each in proposals):
        causes = "".join(f" {each.spec.origin}: {each.remark}" for each in proposals[:3])
        raise QmindError(
            f"{sources[0].path} has no topic or TF frame that is ready to be an input.{causes} "
            "`qmind inspect` shows what it holds."
        )
    cues = propose_cues(proposals)
    are_ids = all(name in ids or name.isdigit() or folded(name) == NONE for name in named)
    if kind == "targets" or (not kind and lists and cues and are_ids):
        return _targets_text(lists, cues, sources[0].path)
    return _task_text(distinct_intents(named), proposals)


def _task_text(named: Sequence[str], proposals: Sequence[Proposal]) -> str:
    if len(named) > MOST_INTENTS:
        raise QmindError(
            f"The labels name {len(named):,} intents, and a task may have {MOST_INTENTS}. Check "
            "the intent column or, if they are the ids of targets, add --kind targets."
        )
    intents = distinct_intents([*named, *_PLACEHOLDERS])[: max(2, len(named))]
    actions = [
        f"  {_word(f'assume_{meant}')}: {{{_word(meant)}: 0, otherwise: 1}}" for meant in intents
    ]
    fallback = next(each for each in proposals if each.layout)
    used = [each for each in proposals if each.chosen] or [fallback]
    return _TEMPLATE.format(
        about_intents="These come from the labels." if len(named) > 1 else "Put in your own.",
        intents=", ".join(map(_word, intents)),
        inputs="\n".join(line for each in proposals for line in _input_lines(each, each in used)),
        actions="\n".join(actions),
        fallback=_word(f"assume_{intents[-1]}"),
        first=_word(intents[0]),
        others=", ".join(map(_word, intents[1:])),
    )


def _targets_text(lists: Sequence[str], cues: Sequence[Proposal], bag: Path) -> str:
    if not cues:
        raise QmindError(f"{bag} has no pose, point or twist to be a cue. Use --kind intents.")
    sources = [f"{{topic: {_word(topic)}}}" for topic in lists] or [_EXAMPLE_PLACES]
    used = [each for each in cues if each.chosen] or cues[:1]
    return _TARGETS_TEMPLATE.format(
        lists="\n# ".join(f"targets: {source}" for source in sources),
        inputs="\n".join(line for each in cues for line in _input_lines(each, each in used)),
    )


def _input_lines(proposal: Proposal, used: bool) -> Iterator[str]:
    spec, layout = proposal.spec, proposal.layout
    about = proposal.remark
    keys = f"topic: {_word(spec.topic)}"
    if spec.tf:
        keys = f"{spec.measure or 'tf'}: [{', '.join(map(_word, spec.tf))}]"
    if layout and spec.cue:
        about = f"{layout.message_type.rpartition('/')[2]} at {1 / layout.period:.1f} Hz"
        keys += f", cue: {spec.cue}"
    elif layout:
        kind = layout.message_type.rpartition("/")[2]
        facts = f"{kind} at {1 / layout.period:.1f} Hz, {len(layout.features)} numbers"
        about = f"{facts}; {about}" if about else facts
        found = dict.fromkeys(_field_of(part.path) for part in layout.parts if part.path)
        if not spec.measure and (fields := spec.fields or found):
            keys += f", fields: [{', '.join(map(_word, fields))}]"
        # A task cannot name a joint that is blank or padded, and with no list it reads them all.
        if layout.joints and all(name and name == name.strip() for name in layout.joints):
            keys += f", joints: [{', '.join(map(_word, layout.joints))}]"
        if layout.parts[0].kind == "scan":
            keys += f", sectors: {layout.parts[0].size}"
    yield "  # " + "".join(letter if letter.isprintable() else " " for letter in about)
    yield f"  {'' if used else '# '}{_word(spec.name)}: {{{keys}}}"


def _field_of(path: str) -> str:
    """The vector or array that a number belongs to, which is the shorter way to ask for it."""
    return re.sub(r"\[.*|\.[xyz]$", "", path)


def _word(text: str) -> str:
    """Text as one YAML value."""
    if re.fullmatch(r"[\w/][\w/.]*", text):
        return text
    return json.dumps(text, ensure_ascii=not text.isprintable())
