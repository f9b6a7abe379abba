"""`qmind import`: any way to save a table gives one bag, or a message with the line."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.models import INTENTS, reach

from qmind_ros.bags.importing.times import TimeColumn
from qmind_ros.bags.reader import Bag
from qmind_ros.errors import QmindError
from qmind_ros.tables import Row

CLEAN = "time,x,y,label\n0.00,1.5,-2,give\n0.05,,1250.25,give\n0.10,0.125,1,\n"
NOON_NS = 1_738_324_800 * 10**9  # of 31 January 2025


def imported(qmind, text, options="", name="bag"):
    Path("log.csv").write_text(text, newline="")
    result = qmind(f"import log.csv --out {name} {options}")
    assert result.status == 0, result.err
    with Bag(name) as bag:
        return [(topic, at, bytes(data)) for topic, at, data in bag.serialized(bag.topics)]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (CLEAN.replace(",", ";").replace(".", ",").replace("1250", "1.250"), ""),
        ("\ufeffTrial 3, left hand\r\n\r\n" + CLEAN.replace(",", "\t").replace("\n", "\r\n"), ""),
        (
            "Logged by,arm 2\n"
            + CLEAN.replace("time", "Time (s)").replace("label", " LABEL")
            + ",,,",
            "",
        ),
        (
            CLEAN.replace(",,", ",NaN,").replace("1250.25", '"1,250.25"').replace(",1,", ",TRUE,"),
            "",
        ),
        (",time,x,y,label\n0,0,1.5,-2,give\n1,.05,#N/A,1250.25,give\n2,1e-1,.125,1\n", ""),
        (
            "t,x,y,z,class\n0,1.5,-2,a,give\n50,,1250.25,b,give\n100,.125,1,c,\n",
            "--time T --unit ms --label class --ignore z",
        ),
        ("x,y,label\n1.5,-2,give\n,1250.25,give\n.125,1,\n", "--rate 20"),
    ],
)
def test_a_table_as_it_is_really_saved_gives_the_same_bag(qmind, text, options):
    assert imported(qmind, text, options) == imported(qmind, CLEAN, name="clean.mcap")


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (CLEAN + "0.07,1,1,", "line 5: its time is before"),
        (CLEAN + "0.2,left,1,", "line 5: x is 'left'"),
        (CLEAN + '0.2,"1,250",1,', "line 5: x is '1,250', which could mean"),
        (CLEAN + "0.2,1,5,1,give", "line 5: there are more cells"),
        (CLEAN + ",1,1,", "line 5: time is empty"),
        ("time,x\n01/02/2025 10:00:00,1", "line 2: '01/02/2025' could be two dates"),
        ("time,x\n1.7E+09,1\n1.7E+09,2", "time of the row above"),
        ("time,x\n0,1\n50,2\n100,3", "--unit ms"),
        ("a,b\n1,2", "--rate"),
        ("0,1\n1,2", "no header"),
        ("time,x\n", "rows of numbers"),
        ("time,x\n45688.5,1\n45688.500001,2", "--unit days"),
    ],
)
def test_what_cannot_be_read_is_named_and_writes_nothing(qmind, here, text, told):
    Path("log.csv").write_text(text)
    result = qmind("import log.csv --out bag")
    assert result.status == 1 and told in result.err
    assert not [*here.glob("*bag*")]


def time_of(text, order=None):
    return TimeColumn("t", None, order).read(Row(Path("log.csv"), 2, {"t": text}))


@pytest.mark.parametrize(
    "text",
    [
        *("1738324800.25", "1738324800250", "1738324800250000", "1738324800250000000"),
        *("2025-01-31T12:00:00.25Z", "2025-01-31 13:00:00,250+01:00", "2025/01/31 12:00:00.25"),
        *("31.01.2025 12:00:00.25", "1/31/2025 12:00:00.25 PM", "31 Jan 2025 12:00:00.25"),
    ],
)
def test_every_spelling_of_a_moment_is_one_stamp(text):
    assert time_of(text) == NOON_NS + 250_000_000


def test_a_spreadsheets_days_are_dates():
    assert TimeColumn("t", "days", None).read(Row(Path(), 2, {"t": "45688.5"})) == NOON_NS


def test_the_order_of_a_date_can_be_given():
    assert time_of("01/02/2025 12:00:00", "day-first") == NOON_NS + 86400 * 10**9
    assert time_of("01/02/2025 12:00:00", "month-first") == NOON_NS - 29 * 86400 * 10**9


@settings(max_examples=300, suppress_health_check=[HealthCheck.too_slow])
@given(st.text("0123456789:.,-/ TeZ+", max_size=24))
def test_any_text_is_a_time_or_is_refused(text):
    try:
        assert 0 <= time_of(text) < 2**31 * 10**9
    except QmindError as error:
        assert "line 2" in str(error)


def test_trials_of_several_people_train_with_no_edit_and_keep_their_labels(qmind):
    random, rows = np.random.default_rng(0), ["time,person,episode,x,y,z,label"]
    for trial in range(18):
        for frame, (x, y, z) in enumerate(reach(random, trial % 3)):
            rows.append(f"{frame / 30:.3f},P-{trial % 2},{trial},{x},{y},{z},{INTENTS[trial % 3]}")
    imported(qmind, "\n".join(rows))
    assert qmind("init bag --out table.yaml").status == 0
    qmind("export bag --task table.yaml --csv frames.csv")
    frames = [row.split(",")[1:4] for row in Path("frames.csv").read_text().splitlines()[1:]]
    episodes = {tuple(frame) for frame in frames}
    assert len(episodes) == 18 and {label for *_, label in episodes} == set(INTENTS)
    assert "Wrote" in qmind("train bag --task table.yaml --out m.npz --variant raw-bayes").out


def test_an_episode_ends_where_its_column_changes_though_time_runs_on(qmind):
    rows = (f"{n // 10},{n},{'ab'[n // 5 % 2]}" for n in range(30))
    imported(qmind, "\n".join(["episode,x,label", *rows]), "--rate 30")
    qmind("init bag --out table.yaml")
    qmind("export bag --task table.yaml --csv frames.csv")
    frames = [row.split(",")[2:] for row in Path("frames.csv").read_text().splitlines()[1:]]
    assert frames == [[str(1 + n // 10), "ab"[n // 5 % 2], str(n)] for n in range(30)]
