"""Editing labels loses nothing, and the server answers only its own page."""

import json
import socket
from dataclasses import replace
from http.client import HTTPConnection
from itertools import combinations
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.bags import point, write_bag
from support.sensing import times

from qmind_ros.bags.recording import read_recording
from qmind_ros.bags.source import as_source
from qmind_ros.bags.survey import survey_layout
from qmind_ros.errors import QmindError
from qmind_ros.model.task import read_task
from qmind_ros.viewer.label_store import Conflict
from qmind_ros.viewer.spans import Span, paint
from qmind_ros.viewer.workspace import Workspace

FILE = Path("visitor.labels.csv")


def workspace(bag="visitor"):
    task = read_task(Path("task.yaml"))
    opened = Workspace([as_source(bag)], task, survey_layout([bag], task), task.intents)
    opened.loader.run()
    return opened


def trained_labels(opened, bag="visitor"):
    return [
        each.labels.tolist() for each in read_recording(bag, opened.task, opened.layout).episodes
    ]


strokes = st.tuples(
    st.integers(0, 9), st.integers(1, 5), st.sampled_from(["", *"ab"]), st.sampled_from(["", *"pq"])
)


@given(st.lists(strokes, max_size=12))
def test_the_last_stroke_over_a_moment_is_its_only_label(strokes):
    labels, expected = [], {person: [""] * 15 for person in "pq"}
    for start, length, intent, person in strokes:
        labels = paint(labels, Span(start, start + length, intent, person), "pq")
        for each in person or "pq":
            expected[each][start : start + length] = [intent] * length
    assert not any(a.overlaps(b) for a, b in combinations(labels, 2))
    for person, intents in expected.items():
        moments = (Span(t + 0.4, t + 0.6, person=person) for t in range(15))
        assert ["".join(e.intent for e in labels if e.overlaps(m)) for m in moments] == intents


def test_a_save_keeps_other_columns_remarks_and_every_other_frames_label(here):
    FILE.write_text(
        "Monday\nIntent;Start;End;Person;Note;Angle\nLeft;1700000000;1700000000,5;ann;a, b;-3\n"
        "# unsure\nright;1700000003,05;1700000003,5;;=x;\n"
    )
    opened = workspace()
    before = trained_labels(opened)
    opened.edit(0, 0, Span(6, 7, "ahead"))
    assert trained_labels(opened) == [*before[:2], [2] * 20, *before[3:]]
    opened.edit(1, 0, Span(3.2, 3.4, "left"), replaces=1)
    assert FILE.read_text().splitlines() == [
        "start,end,intent,person,time,Note,Angle",
        "# Monday",
        "# unsure",
        '0,0.5,left,ann,elapsed,"a, b",-3',
        "3.2,3.4,left,,elapsed,'=x,",
        "6,7,ahead,,elapsed,,",
    ]
    assert workspace().opened(0).store.labels == opened.opened(0).store.labels


def test_a_change_by_an_editor_or_another_tab_is_not_overwritten(here):
    opened = workspace()
    opened.edit(0, 0, Span(0, 1, "right"))
    with pytest.raises(Conflict):
        opened.edit(0, 0, Span(0, 1, "ahead"))
    for text, error in (
        ("0,1,ahead", Conflict),
        ("0,1,ahaed", Conflict),
        ("0,1,ahaed", QmindError),
    ):
        FILE.write_text(f"start,end,intent\n{text}\n")
        with pytest.raises(error):
            opened.edit(opened.revision, 0, Span(0, 1, "left"))
        assert FILE.read_text().endswith(f"{text}\n")
    assert "Did you mean 'ahead'" in opened.opened(0).store.problem
    with pytest.raises(QmindError, match="nothing to undo"):
        opened.step(opened.revision, forwards=False)


def test_in_a_stream_on_another_clock_proposals_are_as_long_as_the_labels(here):
    random = np.random.default_rng(0)
    places = {t: random.normal(np.eye(3)[int(t // 2 % 3)], 0.1) for t in times(0, 36, 20)}
    write_bag(Path("stream"), [("/hand", t, point(t - 3, *at)) for t, at in places.items()])
    opened = workspace("stream")
    for turn in range(6):
        opened.edit(turn, 0, Span(2 * turn - 0.01, 2 * turn + 1.99, opened.task.intents[turn % 3]))
    for proposal in opened.suggestions().proposals:
        opened.edit(opened.revision, 0, replace(proposal.span, intent=proposal.intent))
    assert trained_labels(opened, "stream") == [[n // 40 % 3 for n in range(720)]]


def test_only_its_own_page_is_answered_and_only_on_loopback(here, view, qmind):
    address, before = urlsplit(view("visitor")[1]), FILE.read_bytes()

    def status(path, body=None, **headers):
        connection = HTTPConnection(address.netloc)
        headers["Content-Type"] = "application/json"
        connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
        return connection.getresponse().status

    assert status(address.path) == status(address.path, Host="localhost:8000") == 200
    assert {status(path) for path in ("/", "/wrong/", "/static/main.js")} == {403}
    assert status(address.path, Host=f"example.com:{address.port}") == 403
    edit = f"{address.path}bags/0/labels", {"revision": 0, "start": 0, "end": 9}
    assert {status(*edit, Origin=each) for each in ("null", "http://127.0.0.1:1")} == {403}
    assert status(edit[0], {"revision": 0, "start": "soon"}) == 400
    assert FILE.read_bytes() == before
    with socket.create_server(("127.0.0.2", address.port)):  # which a wildcard would hold
        assert "Cannot listen" in qmind(f"view visitor --port {address.port}").err
