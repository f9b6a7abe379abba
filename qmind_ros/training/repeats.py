"""Finding frames that were seen before: in another training bag, or by a trained model."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qmind_ros.bags.labels import UNLABELLED
from qmind_ros.bags.recording import Episode, Recording

RUN = 6  # so many different samples in a row, and the same again, are no coincidence
LONG_REPEAT = 100  # frames; a shorter one counts only if it is half of its episode
KEPT_FINGERPRINTS = 4096
_MIXERS = np.random.default_rng(0).integers(2**63, size=RUN, dtype=np.uint64) * 2 + 1


def without_repeats(
    recordings: Sequence[Recording],
) -> tuple[list[Recording], list[int], list[str]]:
    """The recordings with each example labelled once, a group for each, and notes.

    Bags that share frames show one person, so they are one group, which is held out as a whole.
    """
    first_seen: dict[tuple[int, int], int] = {}  # the bag of each fingerprint and label
    kept, groups, notes = [], list(range(len(recordings))), []
    for bag, recording in enumerate(recordings):
        episodes, originals = [], Counter[int]()
        for episode in recording.episodes:
            prints, starts, ends = _fingerprints(episode)
            keys = list(zip(prints.tolist(), episode.labels[starts].tolist(), strict=True))
            found = np.array([first_seen.get(key, -1) for key in keys])
            edges = np.bincount(starts[found >= 0], minlength=len(episode.labels) + 1)
            edges -= np.bincount(ends[found >= 0], minlength=len(edges))
            repeated = np.cumsum(edges)[:-1] > 0
            if repeated.sum() >= min(LONG_REPEAT, len(repeated) / 2):
                originals.update(set(found[found >= 0].tolist()))
                episode = replace(episode, labels=np.where(repeated, UNLABELLED, episode.labels))
            for key in keys:
                first_seen.setdefault(key, bag)
            episodes.append(episode)
        for original, count in originals.items():
            groups = [groups[original] if each == groups[bag] else each for each in groups]
            whose = "earlier ones" if original == bag else f"those of {recordings[original].path}"
            notes.append(f"{recording.path}: {count:,} episodes repeat {whose}, and count once.")
        kept.append(replace(recording, episodes=episodes))
    return kept, groups, notes


def sample_fingerprints(recordings: Sequence[Recording]) -> np.ndarray:
    """The smallest of them, which are a fair sample. No frame can be read back from one."""
    prints = [_fingerprints(e)[0] for recording in recordings for e in recording.episodes]
    return np.unique(np.concatenate(prints))[:KEPT_FINGERPRINTS]


def trained_share(recording: Recording, sample: np.ndarray) -> float:
    """About how much of a recording is in the training data that `sample` was taken from."""
    prints = np.concatenate([_fingerprints(episode)[0] for episode in recording.episodes])
    if len(sample) == KEPT_FINGERPRINTS:
        prints = prints[prints <= sample[-1]]
    return float(np.isin(prints, sample).mean()) if len(prints) else 0.0


def _fingerprints(episode: Episode) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A hash of each run of different samples, its first frame, and the frame after its last.

    Buttons have no such runs, so the whole episode with its stamps has a hash too.
    """
    rows = np.array([zlib.crc32(row) for row in episode.values], np.uint64)
    whole = np.uint64(zlib.crc32(episode.stamps_ns.data) << 32 | zlib.crc32(rows.data))
    firsts = np.flatnonzero(np.append(True, rows[1:] != rows[:-1]))
    runs = rows[firsts][np.arange(len(firsts) - RUN + 1)[:, None] + np.arange(RUN)]
    varied = np.flatnonzero((np.diff(np.sort(runs, axis=1), axis=1) != 0).all(axis=1))
    ends = np.append(firsts, len(rows))[varied + RUN]
    prints = np.append(runs[varied] @ _MIXERS, whole)
    return prints, np.append(firsts[varied], 0), np.append(ends, len(rows))
