"""The robot's one open question: its id, its timeout, and which answer counts."""

from collections import Counter

from qmind_ros.decision.events import ANSWERED, OPEN, Answer, Question
from qmind_ros.decision.spec import QuestionSpec


class Floor:
    """Whom the robot is talking to. It holds one question at a time, among all people."""

    def __init__(self) -> None:
        self.question: Question | None = None
        self.ignored: Counter[str] = Counter()
        self._last_id = 0

    def open(
        self, spec: QuestionSpec, person: str, episode: int, timeout: float, now_ns: int
    ) -> Question:
        # Ids follow the clock, so an answer meant for a node that has since restarted fits none.
        self._last_id = max(self._last_id + 1, now_ns // 1_000_000)
        self.question = Question(
            now_ns, self._last_id, person, episode, spec.name, spec.text, spec.options, timeout
        )
        return self.question

    def close(self, state: str, now_ns: int, answer: str = "") -> Question:
        assert self.question is not None and state != OPEN
        closed, self.question = self.question, None
        return closed._replace(stamp_ns=now_ns, state=state, answer=answer)

    def is_overdue(self, now_ns: int) -> bool:
        question = self.question
        return question is not None and now_ns - question.stamp_ns >= question.timeout * 1e9

    def accept(self, answer: Answer, now_ns: int) -> Question | None:
        """Close the question that `answer` settles. Count any other answer in `ignored`."""
        question = self.question
        if question is None or answer.id != question.id:
            self.ignored["late, repeated or not the open question's id"] += 1
        elif answer.person not in ("", question.person):
            self.ignored["from someone who was not asked"] += 1
        else:
            said = answer.option.strip()
            matches = [o for o in question.options if o.casefold() == said.casefold()]
            if matches:
                return self.close(ANSWERED, now_ns, said if said in matches else matches[0])
            self.ignored["not one of the options"] += 1
        return None
