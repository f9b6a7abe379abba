"""What the page is told, as JSON."""

import os
from typing import Any

from qmind_ros.errors import QmindError
from qmind_ros.viewer.loading import OpenBag
from qmind_ros.viewer.spans import Span
from qmind_ros.viewer.suggestions import Suggestion
from qmind_ros.viewer.workspace import Workspace
from qmind_ros.views.colours import intent_colour

MOST_LINES = 128  # of a frame's values


def span(label: Span) -> dict[str, Any]:
    return {name: getattr(label, name) for name in ("start", "end", "intent", "person")}


def state(workspace: Workspace, number: int) -> dict[str, Any]:
    """All that can change, with the labels of one bag."""
    workspace.refresh(number)
    revision, opened = workspace.revision, workspace.entries[number].opened
    paths = [entry.source.path.absolute() for entry in workspace.entries]
    shared = os.path.commonpath([path.parent for path in paths])
    intents, has_targets = workspace.intents(number), bool(workspace.task.sensing.targets)
    return {
        "revision": revision,
        "intents": [{"name": name, "colour": intent_colour(i)} for i, name in enumerate(intents)],
        "mayAddIntents": not (workspace.fixed_intents or has_targets),
        "labels": [span(each) for each in opened.store.labels] if opened else [],
        "labelFile": str(opened.store.path) if opened else "",
        "labelProblem": opened.store.problem if opened else "",
        "bags": [
            {
                "name": str(path.relative_to(shared)),
                "stage": entry.stage,
                "progress": entry.progress,
                "problem": entry.problem,
                "labelled": entry.opened and entry.opened.labelled,
                "isReplayed": bool(entry.opened and entry.opened.replayed),
            }
            for path, entry in zip(paths, workspace.entries, strict=True)
        ],
    }


def outline(workspace: Workspace, number: int) -> dict[str, Any]:
    """What stays as it is in a bag, once it is loaded."""
    opened, layout = workspace.opened(number), workspace.layout
    viewed, replayed = opened.viewed, opened.replayed
    happenings = sorted([*opened.happenings, *(replayed.happenings if replayed else ())])
    notes = [*viewed.notes, *(replayed.notes if replayed else ())]
    if (width := len(layout.feature_names)) > MOST_LINES:
        notes.append(f"Only the first {MOST_LINES} of the {width:,} values are drawn.")
    features = [[each.name, name] for each in layout.inputs for name in each.features]
    names = replayed.names if replayed else ()
    return {
        "extent": opened.extent,
        "period": viewed.period,
        "features": features[:MOST_LINES],
        "people": [{"id": p, "episodes": [*map(span, own)]} for p, own in viewed.spans.items()],
        "beliefs": [{"name": name, "colour": intent_colour(i)} for i, name in enumerate(names)],
        "happenings": [each._asdict() for each in happenings],
        "cameras": opened.cameras,
        "floor": viewed.extent,
        "notes": [*dict.fromkeys(notes)],
    }


def lines(
    workspace: Workspace, number: int, person: str, start: float, end: float
) -> dict[str, Any]:
    opened = _with_person(workspace, number, person)
    inputs, replayed = opened.viewed.inputs[person], opened.replayed
    found = {"inputs": inputs.window(start, end, inputs.ranges[:, :MOST_LINES])}
    if replayed and person in replayed.beliefs:
        found["beliefs"] = replayed.beliefs[person].window(start, end, replayed.ranges)
    return found


def moment(workspace: Workspace, number: int, person: str, time: float) -> dict[str, Any]:
    opened = _with_person(workspace, number, person)
    viewed, replayed = opened.viewed, opened.replayed
    found = {"inputs": viewed.inputs[person].at(time, viewed.period), **viewed.from_above(time)}
    if replayed and workspace.model and person in replayed.beliefs:
        period = 1 / workspace.model.layout.rate
        found["beliefs"] = beliefs = replayed.beliefs[person].at(time, period)
        found["decision"] = beliefs and replayed.state_at(person, time + period / 2)
    return found


def suggestions(workspace: Workspace) -> dict[str, Any]:
    def entry(each: Suggestion) -> dict[str, Any]:
        return {**span(each.span), "bag": each.bag, "guess": each.intent, "lead": each.lead}

    found = workspace.suggestions()
    proposals, doubts = ([*map(entry, each)] for each in (found.proposals, found.doubts))
    return {"proposals": proposals, "doubts": doubts, "wanted": found.wanted}


def _with_person(workspace: Workspace, number: int, person: str) -> OpenBag:
    if person not in (opened := workspace.opened(number)).viewed.inputs:
        raise QmindError(f"'{person}' is not in this bag.")
    return opened
