"""Learning on the job in the belief node: the topics that teach it, and the memory file."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import qmind_ros.msg as msg
from qmind_ros.belief.memory import Memory
from qmind_ros.decision.events import Commitment, Outcome, Question
from qmind_ros.errors import QmindError
from qmind_ros.messages.results import TOPICS, read_event
from qmind_ros.model.learning import Learner
from qmind_ros.model.memory_file import load_memory, save_memory
from qmind_ros.model.model import Model
from qmind_ros.nodes.diagnostics import ERROR, OK, Report
from qmind_ros.nodes.managed import ModelNode
from qmind_ros.nodes.subscriptions import Listener

_WRITER = ThreadPoolExecutor(1)  # so that no frame waits for the disk


class Learning:
    """A memory file that cannot be read is never written, so that nothing in it is lost."""

    def __init__(self, node: ModelNode, model: Model, path: Path) -> None:
        self._node, self._model, self._path = node, model, path.expanduser()
        self._saved, self._problem, self._may_write = Memory(), "", True
        self._writing: Future[None] = _WRITER.submit(lambda: None)
        try:
            if self._path.exists():
                self._saved = load_memory(self._path, model)
        except (QmindError, OSError) as error:
            self._may_write = False
            self._fail(f"{error} Until the node starts again, it saves nothing that it learns.")
        self.learner = Learner(model, self._saved)

    def connect(self) -> None:
        kinds = {Commitment: msg.Commitment, Question: msg.Question, Outcome: msg.Outcome}
        self._listeners = [
            Listener(self._node, message, TOPICS[kind][0], partial(self._hear, kind))
            for kind, message in kinds.items()
        ]

    def disconnect(self) -> None:
        for listener in self._listeners:
            listener.close()
        self.flush()

    def save(self) -> None:
        """Start to write what is new, unless the last write is still going on."""
        if self._may_write and self.learner.memory is not self._saved and self._writing.done():
            self._saved = self.learner.memory
            self._writing = _WRITER.submit(self._write, self._saved)

    def flush(self) -> None:
        self._writing.result()
        self.save()
        self._writing.result()

    def forget(self, person: str | None) -> tuple[bool, str]:
        """Whether the file is rid of them too, and what to tell the caller."""
        lost = self.learner.forget(person)
        self.flush()
        return not self._problem, f"Lessons forgotten: {lost}. {self._problem}".strip()

    def report(self) -> Report:
        lessons = self.learner.memory.lessons
        values: dict[str, object] = {"file": str(self._path), "lessons": len(lessons)}
        values["people"] = len({each.person for each in lessons})
        for cause, count in self.learner.ignored.items():
            values[f"reports ignored as {cause}"] = count
        message = self._problem or "Learning from outcomes and answers."
        return Report("memory", ERROR if self._problem else OK, message, values)

    def _hear(self, kind: Any, message: Any) -> None:
        self.learner.hear(read_event(kind, message), self._node.now_ns())

    def _write(self, memory: Memory) -> None:
        try:
            if memory.lessons or self._path.exists():
                save_memory(memory, self._model, self._path)
            self._problem = ""
        except QmindError as error:
            self._fail(f"{error} Give it as the parameter `memory`.")

    def _fail(self, problem: str) -> None:
        if problem != self._problem:
            self._node.get_logger().error(problem)
        self._problem = problem
