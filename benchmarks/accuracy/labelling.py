"""How many proposals of `qmind view` a simulated user has to correct.

    python -m benchmarks.accuracy.labelling [SET...]

The user labels the first two episodes of each intent in a random order, and then takes the
proposals as they come, one key each. Last, a few labels are made wrong, to see if they are doubted.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.people_sets import load_set, write_bags
from benchmarks.timing import print_table
from qmind_ros.bags.finding import parse_sources
from qmind_ros.bags.survey import survey_layout
from qmind_ros.model.task import read_task
from qmind_ros.viewer.suggestions import LEAST_EXAMPLES
from qmind_ros.viewer.workspace import Workspace

SEEDS = range(3)
WRONG_SHARE = 0.05


def labelling(name: str, seed: int) -> list[float]:
    people, random = load_set(name), np.random.default_rng(seed)
    with TemporaryDirectory() as scratch:
        write_bags(people, folder := Path(scratch))
        task = read_task(folder / "task.yaml")
        bags = parse_sources([f"{folder}/train", f"{folder}/test"])
        page = Workspace(bags, task, survey_layout(bags, task), task.intents)
        page.loader.run()
        truth = {}
        for number in range(len(bags)):
            opened = page.opened(number)
            for span in opened.viewed.spans[""]:
                truth[number, span] = next(
                    e.intent for e in opened.store.labels if e.overlaps(span)
                )
            opened.store.save([])

        def label(place: tuple, intent: str) -> None:
            page.edit(page.revision, place[0], replace(place[1], intent=intent))

        places = [[*truth][index] for index in random.permutation(len(truth))]
        for intent in task.intents:
            for place in [each for each in places if truth[each] == intent][:LEAST_EXAMPLES]:
                label(place, intent)
        first, corrections, waits = page.revision, 0, []
        while len(waits) + first < len(truth):
            start = time.process_time()
            bag, span, intent, _ = page.suggestions().proposals[0]
            corrections += intent != truth[bag, span]
            label((bag, span), truth[bag, span])
            waits.append(time.process_time() - start)
        spoiled = places[-round(WRONG_SHARE * len(places)) :][:20]
        for place in spoiled:
            label(place, random.choice([each for each in task.intents if each != truth[place]]))
        doubted = {(e.bag, replace(e.span, intent="")) for e in page.suggestions().doubts}
    return [len(truth), first, corrections, len(doubted & {*spoiled}) / len(spoiled), max(waits)]


def row(name: str) -> list[str]:
    episodes, first, corrections, found, wait = np.mean([labelling(name, s) for s in SEEDS], axis=0)
    counts = (f"{n:.0f} ({n / episodes:.1%})" for n in (first, corrections))
    return [name, f"{episodes:.0f}", *counts, f"{found:.0%}", f"{1000 * wait:.0f} ms"]


if __name__ == "__main__":
    header = [
        "Set",
        "Episodes",
        "Labelled first",
        "Corrected",
        "Wrong labels doubted",
        "Longest key",
    ]
    print_table(header, map(row, sys.argv[1:] or ["CardMakingIntent"]))
