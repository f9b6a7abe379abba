"""Labels to accept, the least sure first, and labels to look at again."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from qmind_ros.bags.labels import runs
from qmind_ros.bags.recording import Episode
from qmind_ros.belief.targets.filter import TargetTrace
from qmind_ros.belief.targets.parameters import NONE, TargetNetwork
from qmind_ros.sensing.layout import Layout
from qmind_ros.training.targets.reading import see, trace_scenes
from qmind_ros.viewer.guessing import describe, guess
from qmind_ros.viewer.spans import Span
from qmind_ros.viewer.viewed_bag import ViewedBag

LEAST_EXAMPLES = 2  # of each intent
MOST_EXAMPLES, MOST_PROPOSALS, MOST_DOUBTS = 1500, 3000, 20
WHOLE = 0.8  # of an episode: where labels usually cover that much, proposals are whole episodes

type Labelled = Mapping[int, tuple[ViewedBag, Sequence[Span]]]  # by the number of the bag


class Suggestion(NamedTuple):
    bag: int
    span: Span  # with its label, if it has one
    intent: str
    lead: float  # over the next likeliest or, in a doubt, over the label


class Suggestions(NamedTuple):
    proposals: list[Suggestion]
    doubts: list[Suggestion]
    wanted: list[str]  # intents with too few examples for there to be any


class _Stretch(NamedTuple):
    bag: int
    span: Span
    episode: Episode
    frames: slice

    @property
    def key(self) -> tuple[int, ...]:
        return self.bag, self.episode.number, self.frames.start, self.frames.stop

    @property
    def length(self) -> int:
        return self.frames.stop - self.frames.start


class Suggester:
    """Among targets, the guesses are those of `network`, which needs no examples."""

    def __init__(self, layout: Layout, network: TargetNetwork | None) -> None:
        self._layout, self._network = layout, network
        self._descriptions: dict[tuple[int, ...], np.ndarray] = {}
        self._traces: dict[tuple[int, ...], TargetTrace] = {}

    def suggest(self, bags: Labelled, intents: Sequence[str]) -> Suggestions:
        examples = [*_examples(bags)]
        gaps = [*_gaps(bags, examples)][:MOST_PROPOSALS]
        examples = examples[:: 1 + len(examples) // MOST_EXAMPLES]
        if self._network:
            scores = [self._by_network(self._network, each) for each in (*examples, *gaps)]
        else:
            counts = Counter(each.span.intent for each in examples)
            wanted = [name for name in intents if counts[name] < LEAST_EXAMPLES]
            if wanted or len(intents) < 2:
                return Suggestions([], [], wanted)
            scores = self._by_examples(examples, gaps, intents)
        found = [*map(_suggestion, (*examples, *gaps), scores)]
        doubts = [each for each in found[: len(examples)] if each.intent != each.span.intent]
        proposals = sorted(found[len(examples) :], key=lambda each: each.lead)
        return Suggestions(proposals, sorted(doubts, key=lambda e: -e.lead)[:MOST_DOUBTS], [])

    def _by_examples(
        self, examples: list[_Stretch], gaps: list[_Stretch], intents: Sequence[str]
    ) -> list[dict[str, float]]:
        known = self._descriptions
        self._descriptions = {
            each.key: known[each.key]
            if each.key in known
            else describe(each.episode.values[each.frames])
            for each in (*examples, *gaps)
        }
        ours, others = ([self._descriptions[e.key] for e in some] for some in (examples, gaps))
        labels = np.array([intents.index(each.span.intent) for each in examples])
        rows = np.concatenate(guess(ours, labels, others)).tolist()
        return [dict(zip(intents, row, strict=False)) for row in rows]

    def _by_network(self, network: TargetNetwork, stretch: _Stretch) -> dict[str, float]:
        """Summed over its last third. `none` counts for less, as every reach ends in a rest."""
        episode, key, scores = stretch.episode, stretch.key[:2], defaultdict[str, float](float)
        if key not in self._traces:
            exact = replace(episode, values=episode.values.astype(float))
            self._traces[key] = trace_scenes(network, see(exact, self._layout)[0])
        probs, bounds, _ = self._traces[key]
        frames = range(stretch.frames.stop - 1 - stretch.length // 3, stretch.frames.stop)
        for frame in frames[:: 1 + len(frames) // 10]:
            own = probs[bounds[frame] : bounds[frame + 1]].tolist()
            for name, share in zip((*episode.targets[frame].ids, NONE), own, strict=True):
                scores[name] += share / 4 if name == NONE else share
        return {name: score / sum(scores.values()) for name, score in scores.items()}


def _suggestion(stretch: _Stretch, scores: dict[str, float]) -> Suggestion:
    best, *rest = sorted(scores, key=lambda name: -scores[name])
    rival = stretch.span.intent or next(iter(rest), "")
    return Suggestion(stretch.bag, stretch.span, best, scores[best] - scores.get(rival, 0.0))


def _examples(bags: Labelled) -> Iterator[_Stretch]:
    for number, (viewed, labels) in bags.items():
        for label in labels:
            for person in [label.person] if label.person else viewed.people:
                for episode, frames in viewed.frames_in(label, person):
                    span = viewed.span_of(episode, frames.start, frames.stop - 1)
                    yield _Stretch(number, replace(span, intent=label.intent), episode, frames)


def _gaps(bags: Labelled, examples: list[_Stretch]) -> Iterator[_Stretch]:
    """What has no label: whole episodes or, in streams, pieces as long as the usual label."""
    taken: dict[tuple[int, ...], list[slice]] = {}
    for each in examples:
        taken.setdefault(each.key[:2], []).append(each.frames)
    shares = [each.length / len(each.episode.stamps_ns) for each in examples]
    piece = np.median([e.length for e in examples]) if shares and np.median(shares) < WHOLE else 0
    for number, (viewed, _) in bags.items():
        for episode in viewed.episodes:
            is_taken = np.zeros(len(episode.stamps_ns), int)
            for frames in taken.get((number, episode.number), ()):
                is_taken[frames] = 1
            for first, last in runs(is_taken):
                count = (
                    0 if is_taken[first] else round((last + 1 - first) / (piece or len(is_taken)))
                )
                edges = np.linspace(first, last + 1, count + 1).astype(int).tolist()
                for start, end in pairwise(edges):
                    span = viewed.span_of(episode, start, end - 1)
                    yield _Stretch(number, span, episode, slice(start, end))


def labelled_share(viewed: ViewedBag, labels: Sequence[Span]) -> float:
    frames = sum(each.length for each in _examples({0: (viewed, labels)}))
    return min(frames / sum(len(each.stamps_ns) for each in viewed.episodes), 1.0)
