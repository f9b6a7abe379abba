"""The rivals' decision costs on the people sets: `python -m benchmarks.accuracy.rivals CACHE`.

Each search and each seed's score is kept in the folder CACHE, so a stopped run goes on from there.
"""

import argparse
import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from benchmarks.accuracy.rivals.gaussian import GAUSSIAN
from benchmarks.accuracy.rivals.gru import GRU_ON_FEATURES, GRU_ON_FRAMES
from benchmarks.accuracy.rivals.minirocket import MINIROCKET
from benchmarks.accuracy.rivals.search import search, test
from benchmarks.people_sets import NAMES, load_set

RIVALS = {
    "gaussian": GAUSSIAN,
    "gru": GRU_ON_FRAMES,
    "gru_features": GRU_ON_FEATURES,
    "minirocket": MINIROCKET,
}
SEEDS = (0, 1, 2)


def cached(path: Path, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    if not path.exists():
        start = time.process_time()
        result = compute()
        path.write_text(json.dumps({**result, "cpu_seconds": time.process_time() - start}))
    return json.loads(path.read_text())


def costs(rival: str, name: str, cache: Path) -> list[float]:
    """The rival's test cost on one set, for each seed."""
    model, people, stem = RIVALS[rival], load_set(name), f"{rival}.{name}"
    choice = cached(cache / f"{stem}.search.json", partial(search, model, people))
    return [
        cached(cache / f"{stem}.{seed}.json", partial(test, model, people, choice, seed))["cost"]
        for seed in SEEDS
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--rivals", nargs="+", choices=RIVALS, default=list(RIVALS))
    parser.add_argument("--sets", nargs="+", choices=NAMES, default=NAMES)
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    print(f"| Model | {' | '.join(arguments.sets)} | Mean |")
    print("|---" * (len(arguments.sets) + 2) + "|")
    for rival in arguments.rivals:
        with threadpool_limits(1):
            table = np.array([costs(rival, name, arguments.cache) for name in arguments.sets])
        cells = [f"{row.mean():.3f} ± {row.std(ddof=1):.3f}" for row in [*table, table.mean(0)]]
        print(f"| {RIVALS[rival].title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
