"""The jobs of `qmind view`, in a real browser."""

import csv
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from support.bags import header, label, make, write_bag
from support.cameras import compressed, plain
from support.models import INTENTS
from support.sensing import by_arrival, ramp
from support.targets import marker_array, place

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    playwright.expect.set_options(timeout=30_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def expect(browser):
    return pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def open_page(browser, view):
    """The page must raise no error, run no dialog, and fetch nothing from elsewhere."""
    context, faults = browser.new_context(viewport={"width": 1400, "height": 800}), []
    context.on("weberror", lambda each: faults.append(each.error))
    context.on("dialog", lambda each: faults.append(each.message))
    context.on("request", lambda each: "//127.0.0.1:" in each.url or faults.append(each.url))

    def open_(arguments):
        page = context.new_page()
        page.server, address = view(arguments)
        page.goto(address)
        page.locator("#plot .js-line").first.wait_for(state="attached")
        return page

    yield open_
    context.close()
    assert faults == []


def saved(bag):
    rows = csv.DictReader(Path(f"{bag}.labels.csv").read_text().splitlines())
    return [(round(float(r["start"]), 1), round(float(r["end"]), 1), r["intent"]) for r in rows]


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def drag(page, start, end, length=34):
    """Between two times of a bag of this length, all of which is in view."""
    box = page.locator("#overlay").bounding_box()
    for time, button in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(box["x"] + box["width"] * time / length, box["y"] + 40, steps=3)
        button()


def test_a_few_keys_and_the_proposals_label_a_bag_that_then_trains(here, open_page, expect, qmind):
    Path("visitor.labels.csv").unlink()
    before = [file.read_bytes() for file in sorted(Path("visitor").iterdir())]
    page = open_page("visitor")
    expect(page.locator("#message")).to_contain_text("First name the intents")
    for count, name in enumerate(INTENTS):
        page.get_by_label("New intent").fill(name)
        press(page, "Enter")
        expect(page.locator("#intents button")).to_have_count(count + 1)
    press(page, *"123123")
    expect(page.locator("#proposal-count")).to_have_text("(6)")
    expect(page.locator("#bags")).to_contain_text("50% labelled")
    assert len(saved("visitor")) == 6
    press(page, *["Enter"] * 7)
    expect(page.locator("#bags")).to_contain_text("100% labelled")
    assert saved("visitor") == [(3 * n, 3 * n + 1, INTENTS[n % 3]) for n in range(12)]
    assert qmind("train visitor --task task.yaml --out new.npz --variant raw-bayes").status == 0
    assert before == [file.read_bytes() for file in sorted(Path("visitor").iterdir())]


def test_dragging_moving_an_edge_deleting_undoing_and_doubting(here, open_page, expect):
    page, first = open_page("visitor --task task.yaml"), saved("visitor")
    labels = page.locator(".label")
    expect(labels.first).to_have_css("background-color", "rgb(230, 159, 0)")
    drag(page, 1.5, 2.5)
    press(page, "2")
    expect(labels).to_have_count(13)
    assert saved("visitor")[1] == (1.5, 2.5, "right")
    drag(page, 2.45, 3.5)
    expect(labels.nth(2)).to_have_attribute("style", re.compile(r"left: 10\."))
    assert saved("visitor")[1:3] == [(1.5, 3.5, "right"), (3.5, 4, "right")]
    press(page, "ArrowLeft", "Delete")
    expect(labels).to_have_count(12)
    press(page, *["Control+z"] * 4)
    expect(page.locator("#message")).to_contain_text("nothing to undo")
    assert saved("visitor") == first
    press(page, "Control+y")
    expect(labels).to_have_count(13)

    press(page, "Control+z", "ArrowDown", "1")
    expect(page.locator("#doubts")).to_contain_text("left, or right?")
    press(page, "/", "Enter")
    expect(page.locator("#doubts-title")).to_be_hidden()
    assert saved("visitor") == first


def test_the_model_is_shown_and_so_are_an_editors_change_and_a_dead_server(here, open_page, expect):
    page = open_page("visitor person_0 --model model.npz")
    expect(page.locator("#legends")).to_contain_text("familiarity")
    page.locator("#happenings button", has_text="commitment: go_left").first.click()
    expect(page.locator("#decision")).to_contain_text("committed")
    expect(page.locator("#floor circle")).to_have_count(1)
    press(page, ">", ">", ">", " ")
    expect(page.locator("#clock")).to_have_text("33.97 s")

    Path("visitor.labels.csv").write_text("start,end,intent\n0,1,ahead\n")
    expect(page.locator(".label")).to_have_count(1)
    press(page, "PageDown")
    expect(page.locator(".label")).to_have_count(12)
    page.server.kill()
    expect(page.locator("#offline")).to_be_visible()


def test_recorded_labels_the_camera_and_names_that_are_markup(here, open_page, expect):
    pictures = [("/camera", t, compressed(t, plain(60 * t, 0, 0))) for t in range(4)]
    outcome = make("qmind_ros/Outcome", header(2), "", 0, MARKUP, True)
    told = [("/qmind/label", 0, label(0, MARKUP)), ("/qmind/label", 2, label(2, "=1+1"))]
    write_bag(Path("odd"), by_arrival(ramp(0, 4), pictures, told, [("/qmind/outcome", 2, outcome)]))
    page = open_page("odd")
    expect(page.locator(".label").first).to_have_text(MARKUP)
    expect(page.locator("#happenings")).to_contain_text(f"wrong, they meant {MARKUP}")
    expect(page.locator("#camera img")).to_have_js_property("naturalWidth", 32)
    assert not Path("odd.labels.csv").exists()
    press(page, "Delete")
    expect(page.locator(".label")).to_have_count(1)
    assert saved("odd") == [(2, 3.9, "'=1+1")]


def test_a_click_on_a_target_labels_the_episode(here, open_page, expect):
    objects = marker_array(0, {3: (0.5, 0.3, 0), 5: (0.5, -0.3, 0)})
    reaches = [
        ("/hand", start + n / 20, place(start + n / 20, tuple(at)))
        for start, side in ((0, -0.3), (5, 0.3))
        for n, at in enumerate(np.linspace([0.01, 0, 0], [0.5, side, 0], 20).tolist())
    ]
    write_bag(Path("table"), [("/objects", 0, objects), *reaches])
    page = open_page("table")
    expect(page.locator(".proposal")).to_have_count(2)
    assert sorted(page.locator(".proposal").all_inner_texts()) == ["3?", "5?"]
    page.locator("#floor .target", has_text="5").locator("circle").click()
    expect(page.locator(".label")).to_have_text("5")
    assert saved("table") == [(0, 1, "5")]
