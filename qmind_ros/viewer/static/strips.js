// The top of the time line: seconds, episodes, labels and what the robot did; and the pointer.

import { $, element } from "./dom.js";
import { save, show } from "./labelling.js";
import {
  colourOf,
  inTurn,
  isFor,
  on,
  page,
  select,
  setPerson,
  setTime,
  setView,
  zoom,
} from "./state.js";

export const SIGNS = { question: "?", answer: "·", commitment: "▲", retraction: "✕", outcome: "◆" };
const LEAST_DRAG = 4; // pixels
const MOST_MARKS = 1500; // in one row; with more, they are thinned until one zooms in

const across = (time) => (time - page.view[0]) / (page.view[1] - page.view[0]);

export function placed(start, end = start) {
  const [left, right] = [start, end].map(
    (time) => 100 * Math.min(Math.max(across(time), -0.01), 1.01),
  );
  return end > start ? { left: `${left}%`, width: `${right - left}%` } : { left: `${left}%` };
}

function marks(items, mark) {
  const seen = items.filter(({ start, end }) => end >= page.view[0] && start <= page.view[1]);
  const stride = Math.ceil(seen.length / MOST_MARKS);
  return seen.filter((_, index) => index % stride === 0).map(mark);
}

function row(title, className, dataset, children) {
  const track = element("div", { className: "track", dataset }, ...children);
  return element("div", { className: `row ${className}` }, element("b", { title }, title), track);
}

function drawRuler() {
  const [start, end] = page.view;
  const power = 10 ** Math.floor(Math.log10((end - start) / 8));
  const step = power * [1, 2, 5, 10].find((each) => each * power >= (end - start) / 10);
  const ticks = [];
  for (let count = Math.ceil(start / step); count * step < end; count++) {
    ticks.push(
      element("span", { style: placed(count * step) }, String(+(count * step).toPrecision(10))),
    );
  }
  $("#ruler").replaceChildren(...ticks);
}

function labelMark(label) {
  const edges = ["start", "end"].map((edge) => element("i", { dataset: { edge } }));
  const style = { ...placed(label.start, label.end), background: colourOf(label.intent) };
  const dataset = { place: label.place };
  return element(
    "span",
    { className: "label", title: label.intent, style, dataset },
    label.intent,
    ...edges,
  );
}

function proposalMark(proposal) {
  const style = { ...placed(proposal.start, proposal.end), borderColor: colourOf(proposal.guess) };
  return element("span", { className: "proposal", style, proposal }, `${proposal.guess}?`);
}

function drawLabels() {
  const labels = page.state.labels.map((label, place) => ({ ...label, place }));
  const proposals = page.suggestions.proposals.filter(({ bag }) => bag === page.bag);
  const rows = page.outline.people.map(({ id, episodes }) => {
    const grounds = marks(episodes, ({ start, end }) =>
      element("span", { className: "episode", style: placed(start, end) }),
    );
    if (!grounds.length && id !== page.person) return "";
    return row(
      id ? `Labels of ${id}` : "Labels",
      id === page.person ? "" : "other",
      { person: id },
      [
        ...grounds,
        ...marks(
          proposals.filter((each) => isFor(id, each)),
          proposalMark,
        ),
        ...marks(
          labels.filter((each) => isFor(id, each)),
          labelMark,
        ),
      ],
    );
  });
  $("#label-rows").replaceChildren(...rows);
}

function drawHappenings() {
  const own = page.outline.happenings.filter((each) => !page.person || isFor(page.person, each));
  const rows = [
    ["The robot, as recorded", true],
    ["The model", false],
  ].map(([title, isRecorded]) => {
    const some = own.filter((each) => each.is_recorded === isRecorded);
    const points = some.map((each) => ({ ...each, start: each.time, end: each.time }));
    const mark = ({ time, kind, text }) =>
      element(
        "span",
        { className: `happening ${kind}`, title: text, style: placed(time) },
        SIGNS[kind],
      );
    return some.length ? row(title, "", {}, marks(points, mark)) : "";
  });
  $("#happening-rows").replaceChildren(...rows);
}

function drawOverlay(stretch = page.selection) {
  $("#cursor").style.left = `${100 * across(page.time)}%`;
  $("#selection").hidden = !stretch;
  if (stretch)
    Object.assign($("#selection").style, { width: 0 }, placed(stretch.start, stretch.end));
}

function timeAt({ clientX }) {
  const { left, width } = $("#overlay").getBoundingClientRect();
  const share = Math.min(Math.max((clientX - left) / width, 0), 1);
  return page.view[0] + share * (page.view[1] - page.view[0]);
}

// A drag scrubs on the ruler, moves a label's edge, or else chooses a stretch.
function press(down) {
  const track = down.target.closest(".track");
  if (!track || down.button) return;
  const { edge } = down.target.dataset;
  const place = Number(down.target.closest(".label")?.dataset.place);
  const label = page.state.labels[place];
  const anchor = edge ? label[edge === "start" ? "end" : "start"] : timeAt(down);
  let stretch = null;

  function move(event) {
    const time = timeAt(event);
    setTime(time);
    if (track.id === "ruler" || (!stretch && Math.abs(event.clientX - down.clientX) < LEAST_DRAG))
      return;
    stretch = { start: Math.min(anchor, time), end: Math.max(anchor, time), person: page.person };
    drawOverlay(stretch);
  }

  function release() {
    dragging.abort();
    if (stretch && edge) {
      drawOverlay();
      inTurn(() => save({ ...label, start: stretch.start, end: stretch.end }, place));
    } else if (!stretch && down.target.proposal) inTurn(() => show(down.target.proposal));
    else if (track.id !== "ruler") select(stretch ?? label ?? null);
  }

  const dragging = new AbortController();
  addEventListener("pointermove", move, { signal: dragging.signal });
  addEventListener("pointerup", release, { signal: dragging.signal });
  setPerson(track.dataset.person ?? page.person);
  move(down);
}

function turnWheel(event) {
  const width = page.view[1] - page.view[0];
  if (event.ctrlKey || event.metaKey || event.target.closest("#ruler")) {
    zoom(Math.exp(Math.max(-0.5, Math.min(0.5, event.deltaY / 200))), timeAt(event));
  } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
    setView(...page.view.map((edge) => edge + (width * (event.deltaX || event.deltaY)) / 800));
  } else return;
  event.preventDefault();
}

const whenOpen =
  (...draws) =>
  () =>
    page.outline && draws.forEach((draw) => draw());
on("outline view person", whenOpen(drawRuler, drawLabels, drawHappenings, drawOverlay));
on("labels suggestions", whenOpen(drawLabels));
on("time selection", whenOpen(drawOverlay));
$("#timeline").addEventListener("pointerdown", press);
$("#timeline").addEventListener("wheel", turnWheel, { passive: false });
