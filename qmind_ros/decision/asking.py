"""The robot's one open question: its id, its timeout, and which answer counts."""

from collections import Counter
from collections.abc import Sequence

from qmind_ros.decision.events import NOT_UNDERSTOOD, OPEN, Answer, Place, Question
from qmind_ros.decision.spec import QuestionSpec
from qmind_ros.decision.understanding import Synonyms, meant_option, synonyms_for

_MOST_LETTERS = 200  # of an answer


class OpenQuestion:
    """It holds one question at a time, among all people, and then its answer until that is used."""

    def __init__(self, synonyms: Synonyms) -> None:
        self.question: Question | None = None
        self.answer = ""
        self.ignored: Counter[str] = Counter()
        self._synonyms = synonyms
        self._last_id = 0

    def is_for(self, person: str) -> bool:
        return self.question is not None and self.question.person == person

    def open(
        self,
        spec: QuestionSpec,
        person: str,
        episode: int,
        timeout: float,
        now_ns: int,
        places: Sequence[Place] = (),
    ) -> Question:
        # Ids follow the clock, so an answer meant for a node that has since restarted fits none.
        self._last_id = max(self._last_id + 1, now_ns // 1_000_000)
        self.question = Question(
            now_ns,
            self._last_id,
            person,
            episode,
            spec.name,
            spec.text,
            spec.options,
            timeout,
            option_poses=places,
        )
        return self.question

    def close(self, state: str, now_ns: int, answer: str = "") -> Question:
        assert self.question is not None and state != OPEN
        closed, self.question, self.answer = self.question, None, ""
        return closed._replace(stamp_ns=now_ns, state=state, answer=answer)

    def is_overdue(self, now_ns: int) -> bool:
        question = self.question
        return question is not None and now_ns - question.stamp_ns >= question.timeout * 1e9

    def hear(self, answer: Answer, now_ns: int) -> Question | None:
        """Keep an answer that fits, and count any other. Gives the notice of one not understood."""
        question, said = self.question, answer.option[:_MOST_LETTERS]
        if question is None or answer.id != question.id or self.answer:
            self.ignored["late, repeated or not the open question's id"] += 1
        elif answer.person not in ("", question.person):
            self.ignored["from someone who was not asked"] += 1
        elif option := meant_option(said, question.options, synonyms_for(question, self._synonyms)):
            self.answer = option
        else:
            self.ignored["not one of the options"] += 1
            return question._replace(stamp_ns=now_ns, state=NOT_UNDERSTOOD, answer=said)
        return None
