"""A model's beliefs over a recorded episode, in the columns by which they are scored."""

from collections.abc import Sequence

import numpy as np

from qmind_ros.bags.recording import Episode
from qmind_ros.belief.examples import NOVEL
from qmind_ros.belief.guard import Guarded
from qmind_ros.belief.inference import Beliefs, guard_episode, trace_episodes
from qmind_ros.belief.targets.filter import TargetTrace
from qmind_ros.belief.targets.parameters import NONE, TargetNetwork
from qmind_ros.decision.fit.trials import HeldOut
from qmind_ros.decision.shortlist import LISTED, NO_ONE, by_rank, shortlist
from qmind_ros.model.model import Model
from qmind_ros.training.targets.reading import as_held_out, places_meant, see, trace_scenes

# The target that was meant has the last of the listed columns, so that a tie goes against it.
MEANT = LISTED - 1
TARGET_COLUMNS = ("likeliest other", "next other", "third other", "the one meant", "the rest", NONE)


def trace_recorded(model: Model, episodes: Sequence[Episode]) -> Sequence[Beliefs | TargetTrace]:
    if isinstance(model.ensemble, TargetNetwork):
        return [trace_scenes(model.ensemble, see(each, model.layout)[0]) for each in episodes]
    return trace_episodes(model.ensemble, [each.values for each in episodes])


def guard_recorded(model: Model, episode: Episode) -> Guarded:
    if isinstance(model.ensemble, TargetNetwork):
        return see(episode, model.layout)[1]
    return guard_episode(model.ensemble, episode.values)


def in_columns(
    model: Model, episode: Episode, names: Sequence[str], trace: Beliefs | TargetTrace, bag: int
) -> tuple[np.ndarray, np.ndarray, HeldOut]:
    """The probabilities and the labels, and the same episode as the policy would play it."""
    blocked = guard_recorded(model, episode).blocks
    if isinstance(trace, Beliefs):
        novel = trace.familiarity < NOVEL
        played = HeldOut(episode.elapsed, trace.probs, episode.labels, bag, blocked, novel=novel)
        return trace.probs, episode.labels, played
    played = as_held_out(episode, names, trace, blocked, bag)
    probabilities, labels = played.probabilities.copy(), np.minimum(episode.labels, -1)
    for frame, place in enumerate(places_meant(episode, names).tolist()):
        belief = played.estimates[frame].probabilities
        if place == len(belief) - 1:
            labels[frame] = NO_ONE
        elif place >= 0:
            ranked = by_rank(belief, shortlist(belief, first=place))
            probabilities[frame], labels[frame] = ranked[[1, 2, 3, 0, 4, 5]], MEANT
    return probabilities, labels, played
