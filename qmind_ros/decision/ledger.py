"""The commitments that stand, and how the latest ones ended."""

import itertools
from collections import deque

from qmind_ros.decision.events import (
    INTERRUPTED,
    RETRACTED,
    ActiveCommitments,
    Commitment,
    EndedCommitment,
    Event,
)

KEPT_ENDINGS = 32


class Ledger:
    """Every change gives the events that tell the robot of it."""

    def __init__(self, first_id: int) -> None:
        self.standing: dict[str, Commitment] = {}  # by person
        self._ended: deque[EndedCommitment] = deque(maxlen=KEPT_ENDINGS)
        self._ids = itertools.count(first_id)

    def active(self, now_ns: int) -> ActiveCommitments:
        return ActiveCommitments(now_ns, tuple(self.standing.values()), tuple(self._ended))

    def commit(self, commitment: Commitment, now_ns: int) -> list[Event]:
        assert commitment.person not in self.standing
        self.standing[commitment.person] = commitment = commitment._replace(id=next(self._ids))
        return [commitment, self.active(now_ns)]

    def end(self, last_word: Commitment, how: str, now_ns: int) -> list[Event]:
        """`last_word` is the standing commitment, with any fields that have changed since."""
        del self.standing[last_word.person]
        last_word = last_word._replace(retracted=how in (RETRACTED, INTERRUPTED))
        self._ended.append(EndedCommitment(now_ns, last_word, how))
        return [*[last_word] * last_word.retracted, self.active(now_ns)]

    def latest(self, person: str, episode: int) -> Commitment | None:
        """The person's newest commitment that is still known, in that episode unless it is 0."""
        newest_first = [self.standing.get(person), *(e.commitment for e in reversed(self._ended))]
        own = (each for each in newest_first if each and each.person == person)
        return next((each for each in own if episode in (0, each.episode)), None)

    def report(self, commitment: Commitment, how: str, now_ns: int) -> list[Event]:
        """Take the robot's word on a commitment, whether or not it still stands."""
        if self.standing.get(commitment.person) is commitment:
            return self.end(commitment, how, now_ns)
        place = [ended.commitment.id for ended in self._ended].index(commitment.id)
        self._ended[place] = self._ended[place]._replace(how=how)
        return [self.active(now_ns)]
