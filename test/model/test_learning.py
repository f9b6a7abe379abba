"""Stored examples and learning on the job, from frames to beliefs and decisions."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import targets
from support.models import FRAMES, INTENTS, reach

from qmind_ros.belief.examples import distances_to, keys_of
from qmind_ros.belief.memory import LESSON_FRAMES, MOST_ROWS, Lesson, Memory
from qmind_ros.decision.events import ANSWERED, Commitment, Outcome, Question
from qmind_ros.errors import QmindError
from qmind_ros.model.learning import MOST_ENDED, MOST_MOMENTS, Learner
from qmind_ros.model.memory_file import load_memory, memory_path, save_memory
from qmind_ros.model.storage import load_model
from qmind_ros.model.tracker import Tracker
from qmind_ros.sensing.frames import EpisodeEnd, Frame
from qmind_ros.sensing.targets.framer import make_framer

STEP_NS = 50_000_000
LEFT, RIGHT, AHEAD = range(3)


@pytest.fixture(scope="module")
def model(model_path):
    return load_model(model_path)


class Robot:
    def __init__(self, model, memory=None):
        self.learner = Learner(model, memory or Memory())
        self.tracker, self.random = Tracker(model, self.learner), np.random.default_rng(0)
        self.now_ns = self.episode = 0

    def habit(self):
        """A hand that draws back, which no one in training did."""
        return -reach(self.random, AHEAD)

    def watch(self, path, person="", midway=None):
        self.episode += 1
        self.now_ns += 10**10
        estimates = []
        for number, values in enumerate(path.tolist()):
            self.now_ns += STEP_NS
            estimates.append(self.tracker.update(Frame(self.now_ns, person, self.episode, values)))
            if midway and number == FRAMES // 2:
                self.tell(midway)
        self.tracker.update(EpisodeEnd(self.now_ns, person, self.episode))
        return estimates

    def tell(self, event):
        self.learner.hear(event, self.now_ns + 1)

    def teach(self, times, person="", intent="right"):
        for _ in range(times):
            self.watch(self.habit(), person)
            self.tell(Outcome(0, person, intent=intent))

    @property
    def taught(self):
        return [each.possible[0].tolist() for each in self.learner.memory.lessons]


def answer(option):
    return Question(0, 1, "", 1, "ask", "Which?", INTENTS, 5.0, ANSWERED, option)


def test_distances_are_those_of_a_plain_search(model):
    examples, random = model.ensemble.examples, np.random.default_rng(0)
    features = random.normal(size=(9, examples.projection.shape[1]))
    keys = features @ examples.projection.T
    keys /= np.linalg.norm(keys, axis=1, keepdims=True)
    squares = np.square(keys[:, None] - examples.keys).sum(axis=2)
    nearest = [
        np.sort(own)[:, :3].mean(axis=1) for own in np.hsplit(squares, examples.bounds[1:-1])
    ]
    found = distances_to(examples, keys_of(examples.projection, features))
    np.testing.assert_allclose(found, np.log(np.transpose(nearest) + 1e-3), atol=1e-4)


def test_what_fits_no_intent_is_novel_until_it_has_been_taught(model):
    robot = Robot(model)
    usual = [robot.watch(reach(robot.random, n % 3))[-1].novel for n in range(20)]
    before = robot.watch(robot.habit())[-1]
    robot.teach(8)
    after = robot.watch(robot.habit())[-1]
    assert sum(usual) <= 3
    assert before.novel and before.familiarity < 0.5 and before.probabilities[RIGHT] < 0.2
    assert not after.novel and after.probabilities[RIGHT] > 0.8


def test_a_lesson_counts_most_for_its_person_and_leaves_other_movements_alone(model):
    robot = Robot(model)
    robot.teach(4, "ann")
    habit, usual = robot.habit(), reach(robot.random, RIGHT)
    own, other = (robot.watch(habit, who)[-1].probabilities[RIGHT] for who in ("ann", "bob"))
    assert own > other > Robot(model).watch(habit)[-1].probabilities[RIGHT]
    for intent in range(3):
        assert robot.watch(reach(robot.random, intent), "ann")[-1].probabilities[intent] > 0.8
    assert robot.watch(usual, "bob")[-1].probabilities[RIGHT] > 0.8


@pytest.mark.parametrize("report", [None, Outcome(0, intent="right"), answer("right")])
def test_an_episode_is_scored_as_if_its_label_were_not_known(model, report):
    path, robot, frozen = Robot(model).habit(), Robot(model), Robot(model)
    frozen.tracker = Tracker(model)
    first, second = ([r.watch(path, midway=report) for r in (robot, frozen)] for _ in range(2))
    assert first[0] == first[1]
    assert (second[0] == second[1]) == (report is None)


def test_the_last_word_on_an_episode_is_its_one_lesson(model):
    robot = Robot(model)
    robot.watch(robot.habit(), midway=answer("left"))
    assert robot.taught == [[True, False, False]]
    robot.tell(Outcome(0, intent="ahead"))
    robot.tell(answer("right"))
    assert robot.taught == [[False, False, True]]


@pytest.mark.parametrize(("wrong", "taught"), [(False, [1, 0, 0]), (True, [0, 1, 1])])
def test_an_outcome_with_no_intent_is_about_the_commitment(model, wrong, taught):
    robot = Robot(model)
    robot.watch(robot.habit(), midway=Commitment(10**10 + 9 * STEP_NS, "", 1, 0.4, "go_left"))
    robot.watch(reach(robot.random, RIGHT))
    robot.tell(Outcome(0, episode=1, wrong=wrong))
    (lesson,) = robot.learner.memory.lessons
    assert robot.taught == [taught] and lesson.probs[-1, RIGHT] < 0.5


@pytest.mark.parametrize(
    "outcome",
    [Outcome(0, "bob", 0, "left"), Outcome(0, "ann", 7, "left"), Outcome(0, "ann", 0, "up")],
)
def test_an_outcome_for_an_unknown_person_episode_or_intent_is_counted(model, outcome):
    robot = Robot(model)
    robot.watch(robot.habit(), "ann")
    robot.tell(outcome)
    assert (robot.taught, robot.learner.ignored.total()) == ([], 1)


def test_forgetting_leaves_the_memory_as_if_they_had_never_come(model):
    robot, path = Robot(model), Robot(model).habit()
    robot.teach(2, "bob", "left")
    before = robot.watch(path, "ann")[-1].probabilities
    robot.teach(3, "ann")
    assert robot.learner.forget("ann") == 3
    robot.tell(Outcome(0, "ann", intent="right"))
    assert robot.watch(path, "ann")[-1].probabilities == before
    assert robot.learner.forget(None) == 2


def test_what_is_kept_is_bounded(model):
    robot = Robot(model)
    for _ in range(MOST_ENDED + 9):
        robot.watch(robot.habit()[:2])
    robot.watch(np.tile(robot.habit(), (40, 1)))
    robot.tell(Outcome(0, intent="left"))
    episodes = robot.learner._episodes.values()
    assert len(episodes) == MOST_ENDED
    assert max(len(each.moments) for each in episodes) <= MOST_MOMENTS
    assert len(Memory(robot.learner.memory.lessons * 999).lessons) * LESSON_FRAMES <= MOST_ROWS


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(2, 9), st.integers(1, 9))
def test_a_lesson_never_lowers_what_it_taught_and_any_memory_gives_a_belief(seed, options, count):
    random = np.random.default_rng(seed)
    keys = random.normal(size=(count, LESSON_FRAMES, 1, 8))
    keys = np.float32(keys / np.linalg.norm(keys, axis=3, keepdims=True))
    probs = random.dirichlet(np.full(options, 0.3), (count, LESSON_FRAMES)) + 1e-12
    meant = np.eye(options, dtype=bool)[np.arange(count).repeat(LESSON_FRAMES) % options]
    lessons = [*map(Lesson, "a" * count, keys, probs, meant.reshape(probs.shape))]
    frame = keys[0, 0], probs[0, 0]
    assert Memory(lessons[:1]).recall("a", *frame).probs[0] >= probs[0, 0, 0] - 1e-6
    recalled = Memory(lessons).recall("b", *frame).probs
    assert recalled.min() >= 0 and recalled.sum() == pytest.approx(1)


def test_the_memory_file_gives_the_same_beliefs_and_belongs_to_one_model(model, tmp_path):
    robot, path = Robot(model), memory_path(tmp_path / "model.npz", model, "/lab/qmind")
    robot.teach(3, "ann")
    save_memory(robot.learner.memory, model, path)
    habit, restarted = robot.habit(), Robot(model, load_memory(path, model))
    before, after = (each.watch(habit, "ann")[-1].probabilities for each in (robot, restarted))
    assert before == after
    assert path.name == f"model.lab-qmind.{model.digest}.memory.npz"
    with pytest.raises(QmindError, match=f"the memory of the model {model.digest}"):
        load_memory(path, replace(model, digest="other"))
    arrays = dict(np.load(path))
    for name, array in arrays.items():
        np.savez(path, **arrays | {name: np.full(array.shape, np.nan)})
        with pytest.raises(QmindError, match="is damaged"):
            load_memory(path, model)


def test_among_targets_an_outcome_moves_belief_between_them_and_not_from_none():
    model, places = targets.day_one(), {1: (0.6, 0.06, 0.0), 2: (0.6, -0.06, 0.0)}
    path = targets.shaken(targets.travel(np.array([0.05, 0, 0.1]), np.array([0.45, 0.02, 0]), 1.2))
    learner, framer = Learner(model, Memory()), make_framer(model.task.sensing, model.layout)
    tracker, finals = Tracker(model, learner), []
    for start in range(0, 40, 10):
        for topic, seconds, message in targets.scene_messages(path, places, start):
            estimates = [*map(tracker.update, framer.push(topic, message, targets.at(seconds)))]
        estimates += map(tracker.update, framer.finish())
        finals.append(estimates[-1].probabilities)
        learner.hear(Outcome(0, intent="2"), targets.at(start + 5))
    learner.hear(Outcome(0, intent="9"), targets.at(45))
    assert finals[-1][1] > 0.5 > finals[0][1] + 0.15
    assert finals[-1][2] == pytest.approx(finals[0][2])
    assert dict(learner.ignored) == {"their target was never there": 1}
