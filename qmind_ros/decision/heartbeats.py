"""Which of several nodes that do one job is alive, and has been for longest."""


class Heartbeats:
    """Silence is counted in the listener's own ticks, so that its stalls are no one's death."""

    def __init__(self, patience: int) -> None:
        self._patience = patience
        self._silences: dict[int, int] = {}  # by run id, in the order in which they were heard

    def __len__(self) -> int:
        return len(self._silences)

    @property
    def first(self) -> int | None:
        return next(iter(self._silences), None)

    def hear(self, run_id: int) -> None:
        self._silences[run_id] = 0

    def tick(self) -> None:
        self._silences = {run: n + 1 for run, n in self._silences.items() if n < self._patience}
