import sys

import pytest
from qmind_ros.msg import Answer, Belief, Decision, EpisodeEnd, Label, Question
from support.views import INTENTS, belief, decision

from qmind_ros.cli.main import main
from qmind_ros.decision import events
from qmind_ros.nodes.runtime import MESSAGES
from qmind_ros.nodes.tools.answerer import chosen_option


def qmind(ros, *words):
    return ros.run(sys.executable, "-m", "qmind_ros", *words)


def type_in(process, text):
    process.popen.stdin.write(text.encode())
    process.popen.stdin.flush()


def question(number, **more):
    return MESSAGES.event(events.Question(0, number, "p1", 1, "ask", "Which?", INTENTS, 5, **more))


def test_watch_prints_a_line_for_each_change_when_it_is_piped(ros):
    watch = qmind(ros, "watch")
    beliefs = ros.publisher(Belief, "/qmind/belief")
    decisions = ros.publisher(Decision, "/qmind/decision")

    def shows(line, **fields):
        beliefs.publish(belief("p1"))
        decisions.publish(decision("p1", **fields))
        return line in watch.output

    ros.wait_for(lambda: shows("p1: watching (give 70%)"))
    ros.wait_for(lambda: shows("p1: committed go", state="committed", committed_action="go"))
    ros.wait_for(lambda: "p1: stale" in watch.output)
    assert watch.stop() == 0


def test_watch_says_in_which_namespace_the_beliefs_are(ros):
    ros.publisher(Belief, "/robot_2/belief")
    watch = qmind(ros, "watch")
    assert ros.wait_for(lambda: "Use --namespace /robot_2" in watch.output)


def test_answer_sends_the_typed_option_to_the_open_question(ros):
    tool = qmind(ros, "answer", "--namespace", "robot")
    answers = ros.collect(Answer, "/robot/answer")
    questions = ros.publisher(Question, "/robot/question")
    ros.wait_for(questions.get_subscription_count)
    ros.spin(0.5)

    questions.publish(question(4))
    questions.publish(question(4, state="timed_out"))
    questions.publish(question(5))
    ros.wait_for(lambda: tool.output.count("To p1: Which?") == 2)
    type_in(tool, "nonsense\n2\n")
    ros.wait_for(lambda: answers)
    assert [(a.id, a.person, a.option) for a in answers] == [(5, "p1", "take")]
    assert "timed out" in tool.output
    assert "'nonsense' does not name one option" in tool.output
    assert tool.stop() == 0


@pytest.mark.parametrize(
    ("typed", "options", "meant"),
    [
        (" 2\r\n", ["yes", "no"], "no"),
        ("YES", ["yes", "no"], "yes"),
        ("n", ["yes", "no"], "no"),
        ("no", ["not yet", "no"], "no"),
        ("n", ["not yet", "no"], None),
        ("3", ["yes", "no"], None),
        ("", ["yes"], None),
        ("1", ["0", "1"], "1"),
        ("2", ["0", "1"], None),
    ],
)
def test_an_option_is_chosen_only_where_it_is_clear(typed, options, meant):
    assert chosen_option(typed, options) == meant


def test_label_publishes_each_change_and_closes_the_last_label(ros):
    labels = ros.collect(Label, "/qmind/label")
    ends = ros.collect(EpisodeEnd, "/qmind/episode_end")
    tool = qmind(ros, "label", "give", "take", "--person", "p1")
    ros.wait_for(lambda: ros.node.count_publishers("/qmind/episode_end"))
    ros.spin(0.5)
    for count, keys in enumerate(["11", "z2", " ", "1", "\n", "2", "q"], start=1):
        type_in(tool, keys)
        ros.wait_for(lambda count=count: len(labels) == count)
    assert tool.wait() == 0
    assert [label.intent for label in labels] == ["give", "take", "", "give", "", "take", ""]
    assert {message.person for message in labels + ends} == {"p1"}
    assert len(ends) == 1
    stamps = [(label.header.stamp.sec, label.header.stamp.nanosec) for label in labels]
    assert stamps == sorted(set(stamps))


def test_label_warns_while_nothing_records_it(ros):
    tool = qmind(ros, "label", "give", "take")
    ros.wait_for(lambda: "Labels are being lost" in tool.output)
    assert tool.stop() == 0


def test_label_needs_intents(capsys):
    assert main(["label"]) == 1
    assert "--task" in capsys.readouterr().err


def test_a_namespace_that_ros_forbids_is_refused(ros):
    tool = qmind(ros, "watch", "--namespace", "my robot")
    assert tool.wait() == 1
    assert "not a ROS namespace" in tool.output
