"""`qmind view` on an hour of 60 values at 100 Hz, with video, in Chromium.

python -m benchmarks.speed.viewer [MINUTES]
"""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.append(str(Path(__file__).parents[2] / "test"))

import numpy as np
from playwright.sync_api import Page, sync_playwright
from support.bags import float_array, write_bag, write_labels
from support.cameras import compressed
from support.live import process_status

from benchmarks.timing import print_table

RATE, VALUES, CAMERA_RATE = 100, 60, 10


def messages(seconds: int) -> Iterator[tuple]:
    random = np.random.default_rng(0)
    scene = random.integers(256, size=(30, 40, 3), dtype=np.uint8).repeat(16, 0).repeat(16, 1)
    picture, speeds = compressed(0, scene), random.uniform(0.1, 3, VALUES)
    for frame in range(seconds * RATE):
        t = frame / RATE
        yield "/values", t, float_array(np.sin(speeds * t) + random.normal(0, 0.05, VALUES))
        if frame % (RATE // CAMERA_RATE) == 0:
            yield "/camera", t, picture


def waits(page: Page, act: Callable[[int], None], shown: str) -> str:
    """From an act to the change of what the expression `shown` gives."""
    found = []
    for index in range(40):
        before, start = page.evaluate(shown), time.perf_counter()
        act(index)
        page.wait_for_function(f"before => ({shown}) !== before", arg=before)
        found.append(1000 * (time.perf_counter() - start))
    return f"{np.median(found):.0f} ms, at most {max(found):.0f}"


def measure(page: Page, server: subprocess.Popen, started: float) -> Iterator[list[str]]:
    page.goto(server.stdout.readline().split()[1])
    page.locator("#loading").wait_for()
    yield ["The page shows progress after", f"{time.perf_counter() - started:.1f} s"]
    page.locator("#plot .js-line").first.wait_for(state="attached", timeout=0)
    yield ["The lines are drawn after", f"{time.perf_counter() - started:.1f} s"]
    page.locator(".proposal").first.wait_for()
    box, places = page.locator("#overlay").bounding_box(), np.random.default_rng(0).random(40)

    def scrub(index: int) -> None:
        page.mouse.move(box["x"] + box["width"] * places[index], box["y"] + 9)

    scrub(1)
    page.mouse.down()
    yield ["Scrubbing, to the picture", waits(page, scrub, "document.images[0].src")]
    page.mouse.up()
    lines = "document.querySelector('#plot').layout.xaxis.range.join()"
    yield [
        "Zooming, to new lines",
        waits(page, lambda n: page.keyboard.press("+-"[n // 10 % 2]), lines),
    ]
    page.keyboard.press("Enter")
    selected = "document.querySelector('#clock').value"
    yield [
        "Accepting, to the next proposal",
        waits(page, lambda _: page.keyboard.press("Enter"), selected),
    ]
    yield ["Peak memory of the server", f"{process_status(server, 'VmHWM') / 1024:.0f} MB"]


def main() -> None:
    seconds = 60 * int(sys.argv[1] if sys.argv[1:] else 60)
    with TemporaryDirectory() as folder, sync_playwright() as driver:
        bag = write_bag(Path(folder, "bag"), messages(seconds))
        write_labels(bag, [(t, t + 4, "ab"[t // 4 % 2]) for t in range(0, seconds // 2, 4)])
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        command = [sys.executable, "-m", "qmind_ros", "view", bag, "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                print_table(
                    [f"{seconds // 60} minutes", ""], measure(page, server, time.perf_counter())
                )
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
