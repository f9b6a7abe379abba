import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.bags import START_NS, episode_end, label, write_bag, write_labels
from support.sensing import HAND, by_arrival, ramp, task_with

from qmind_ros.bags.recording import read_recording
from qmind_ros.bags.survey import survey_layout
from qmind_ros.errors import QmindError
from qmind_ros.tables import Row, read_table

CLEAN = "start,end,intent\n0,0.45,give\n0.5,0.7,take\n"
PAINTED = ["00000111.."]
PEOPLE = 'hand: {topic: "/{person}/hand"}'
EPOCH = START_NS // 10**9


def read(bag, inputs=HAND, **options):
    task = task_with(inputs)
    return read_recording(bag, task, survey_layout([bag], task), **options)


def painted(bag, inputs=HAND, **options):
    episodes = read(bag, inputs, **options).episodes
    return ["".join(".01"[each + 1] for each in episode.labels) for episode in episodes]


def labelled(folder, text, messages=None):
    (folder / "bag.labels.csv").write_bytes(text.encode())
    return write_bag(folder / "bag", messages or ramp(0, 1))


def two_people():
    return by_arrival(ramp(0, 1, topic="/a/hand"), ramp(0, 1, topic="/b/hand"))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        f"# {CLEAN}",
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").upper(),
        f"Monday; trial 3\n\n,,\n{CLEAN},,\n\n# the end\n",
        f"sep=,\n{CLEAN}start,end,intent\n0.1,0.2,give",
        'note,Intent,End,Start,\n"a, b",Take,"0,7",.5,\n,give,4.5e-1,-3,\n',
        "start,end,intent,person\n0:00,0:00.45,give,Ann\n0:00:00.5,00:00.7,take,Ann\n",
        f"start,end,intent\n{EPOCH}.0,{EPOCH}.5,give\n{EPOCH}.5000001,{EPOCH}.7,take\n",
        f"start,end,intent\n{EPOCH}000000000,{EPOCH}450000000,give\n"
        f"{EPOCH}500000000,{EPOCH}700000000,take",
        'start,end,intent\n"1,700,000,000","1,700,000,000.45",give\n'
        '"1.700.000.000,5",1 700 000 000.7,take',
    ],
)
def test_label_file_as_people_save_it_gives_the_clean_result(tmp_path, text):
    assert painted(labelled(tmp_path, text)) == PAINTED


@pytest.mark.parametrize(
    ("row", "told"),
    [
        ("30,40,give", "wholly outside the bag"),
        (f"{EPOCH},{EPOCH + 1},give", "wholly outside the bag"),
        ("0.6,0.9,give", "overlaps 'take' of line 3"),
        ("0.8,0.9,gave", "Did you mean 'give'"),
        ("0.8,0.9,", "intent is empty"),
        ("0.9,0.8,give", "ends before it starts"),
        ("nan,0.9,give", "not a number"),
        ("#REF!,0.9,give", "not a number"),
        ("0.8,,give", "not a number"),
        ("0,8,0,9,give", "more cells than columns"),
        ('0.8,"1,250",give', "could mean 1250 or 1.250"),
        ("1.70E+09,1.70E+09,give", "lost its digits"),
    ],
)
def test_bad_label_is_refused_with_the_file_and_the_line(tmp_path, row, told):
    with pytest.raises(QmindError, match=rf"bag\.labels\.csv, line 4: .*{told}"):
        read(labelled(tmp_path, CLEAN + row))


@pytest.mark.parametrize("rows", ["0;0,5;give\n0,6;1.250;take", "0;0.5;give\n0.6;1,250;take"])
def test_mark_that_the_files_other_numbers_do_not_use_for_decimals_is_refused(tmp_path, rows):
    with pytest.raises(QmindError, match=r"line 3: .*could mean 1250"):
        read(labelled(tmp_path, f"start;end;intent\n{rows}"))


def test_misnamed_person_column_is_refused(tmp_path):
    with pytest.raises(QmindError, match="Call it 'person'"):
        read(labelled(tmp_path, "start,end,intent,Person ID\n0,1,give,a"))


def test_label_file_with_no_header_is_refused(tmp_path):
    with pytest.raises(QmindError, match="Make its first line: start,end,intent"):
        read(labelled(tmp_path, "0,1,give\n"))


def test_labels_paint_frames_and_cut_no_episodes_and_overhang_is_clipped(tmp_path):
    bag = labelled(
        tmp_path, "start,end,intent\n-5,0.2,take\n0.8,1e30,give", ramp(0, 1) + ramp(5, 5.3)
    )
    assert painted(bag) == ["111.....00", "000"]


def test_times_that_fit_both_readings_are_refused_until_the_file_says_which(tmp_path):
    bag = write_bag(tmp_path / "bag", ramp(1 - EPOCH, 4 - EPOCH, rate=4))
    write_labels(bag, [(1.5, 2, "give")])
    with pytest.raises(QmindError, match="Add a column `time`"):
        read(bag)
    for word, first in [("stamp", 5), ("Elapsed", 15)]:
        write_labels(bag, [(1.5, 2, "give", word)], "start,end,intent,time")
        assert painted(bag)[0].index("0") == first
    write_labels(bag, [(0, 2, "give")])
    assert painted(bag)[0].count("0") == 21


@pytest.mark.parametrize("origin", [0, EPOCH, EPOCH + 900])
def test_labels_fit_a_sensor_whose_clock_is_not_the_recorders(tmp_path, origin):
    bag = write_bag(tmp_path / "bag", ramp(0, 1, delay=900))
    write_labels(bag, [(origin, origin + 0.45, "give"), (origin + 0.5, origin + 0.7, "take")])
    assert painted(bag) == PAINTED


def test_each_person_has_their_own_labels(tmp_path):
    text = "start,end,intent,person\n0,0.4,give,a\n0,0.4,take,B\n0.8,1,take,\n"
    assert painted(labelled(tmp_path, text, two_people()), PEOPLE) == ["00000...11", "11111...11"]


@pytest.mark.parametrize(("person", "told"), [("c", "'c' is not in the bag"), ("", "overlaps")])
def test_unknown_person_and_conflict_with_everyones_label_are_refused(tmp_path, person, told):
    text = f"start,end,intent,person\n0,1,give,a\n0.5,1,take,{person}\n"
    with pytest.raises(QmindError, match=f"line 3: .*{told}"):
        read(labelled(tmp_path, text, two_people()), PEOPLE)


@pytest.mark.parametrize("delay", [0, 900])
def test_label_messages_hold_until_the_next(tmp_path, delay):
    keys = [(0, "give"), (0.5, "take"), (0.8, "")]
    labels = [("/qmind/label", t + delay, label(t + delay, intent)) for t, intent in keys]
    assert painted(write_bag(tmp_path / "bag", labels + ramp(0, 1, delay=delay))) == PAINTED


def test_label_message_for_one_person_overrides_everyones(tmp_path):
    keys = [(0, "give", ""), (0.3, "take", "b"), (0.5, "", "b"), (0.8, "take", "")]
    messages = two_people() + [("/label", t, label(t, *rest)) for t, *rest in keys]
    assert painted(write_bag(tmp_path / "bag", messages), PEOPLE) == ["0000000011", "00011...11"]


def test_label_message_of_an_unknown_intent_is_refused_with_its_time(tmp_path):
    bag = write_bag(tmp_path / "bag", [*ramp(0, 1), ("/label", 0.5, label(0.5, "wave"))])
    with pytest.raises(QmindError, match=r"/label at 0\.5 s: 'wave' is not an intent"):
        read(bag)
    assert painted(bag, labelled=False) == ["." * 10]


def test_intent_for_the_bag_replaces_the_file_which_replaces_messages(tmp_path):
    bag = labelled(tmp_path, CLEAN, [("/label", 0, label(0, "take")), *ramp(0, 1)])
    assert painted(bag) == PAINTED
    assert "replaces the label messages" in read(bag).warnings[0]
    assert painted(bag, intent="take") == ["1" * 10]
    with pytest.raises(QmindError, match="'wave' is not an intent"):
        read(bag, intent="wave")


def test_bag_with_no_labels_says_where_they_belong(tmp_path):
    (warning,) = read(write_bag(tmp_path / "bag", ramp(0, 1))).warnings
    assert str(tmp_path / "bag.labels.csv") in warning


def test_recorded_episode_message_ends_an_episode(tmp_path):
    messages = [*ramp(0, 1), ("/qmind/episode_end", 0.35, episode_end(0.35))]
    assert painted(write_bag(tmp_path / "bag", messages), intent="give") == ["0000", "000000"]


@given(st.decimals(-(10**10), 10**10, places=4), st.sampled_from([",.", ".,", " ,", "'."]))
def test_number_is_read_with_any_grouping(number, marks):
    text = f"{number:,f}".translate(str.maketrans(",.", marks))
    assert Row("labels.csv", 1, {"start": text}, marks[1]).decimal("start") == number


@given(st.text('ab,;"\n\r\0 1.', max_size=40))
def test_any_text_is_a_table_or_a_refusal(tmp_path_factory, text):
    (path := tmp_path_factory.getbasetemp() / "any.csv").write_text(f"a,b\n{text}")
    try:
        assert read_table(path, "table", ["a", "b"]).columns == ("a", "b")
    except QmindError as error:
        assert "any.csv" in str(error)
