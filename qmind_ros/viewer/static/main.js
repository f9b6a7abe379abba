// The keys, the buttons at the top, and playing.

import { $, element, seconds } from "./dom.js";
import {
  INTENT_KEYS,
  accept,
  addIntent,
  label,
  moveEdge,
  remove,
  review,
  step,
  toEpisode,
} from "./labelling.js";
import "./lists.js";
import "./moment.js";
import {
  inTurn,
  on,
  openBag,
  page,
  refresh,
  select,
  setPerson,
  setTime,
  setView,
  zoom,
} from "./state.js";

const POLL_MILLISECONDS = 500;
const STEPS_ACROSS = 200;
let playedAt = null;
let frameRequest = 0;

function togglePlay() {
  cancelAnimationFrame(frameRequest);
  playedAt = playedAt === null ? performance.now() : null;
  $("#play").textContent = playedAt === null ? "Play" : "Pause";
  if (playedAt !== null) frameRequest = requestAnimationFrame(play);
}

function play() {
  const now = performance.now();
  if (page.outline)
    setTime(page.time + (($("#speed").valueAsNumber || 0) * (now - playedAt)) / 1000);
  playedAt = now;
  if (!page.outline || page.time >= page.outline.extent[1]) togglePlay();
  else frameRequest = requestAnimationFrame(play);
}

function nudge(way, isChoosing) {
  const { selection, time, view, outline, person } = page;
  const anchor = selection?.anchor ?? time;
  setTime(time + way * Math.max(outline.period, (view[1] - view[0]) / STEPS_ACROSS));
  const [start, end] = [anchor, page.time].toSorted((a, b) => a - b);
  if (isChoosing) select(start < end ? { start, end, person, anchor } : null);
}

function nextPerson() {
  const ids = page.outline.people.map(({ id }) => id);
  setPerson(ids[(ids.indexOf(page.person) + 1) % ids.length]);
}

const KEYS = {
  " ": togglePlay,
  ArrowLeft: ({ shiftKey }) => nudge(-1, shiftKey),
  ArrowRight: ({ shiftKey }) => nudge(+1, shiftKey),
  ArrowUp: () => toEpisode(-1),
  ArrowDown: () => toEpisode(+1),
  "[": () => moveEdge("start"),
  "]": () => moveEdge("end"),
  Delete: remove,
  Backspace: remove,
  Enter: accept,
  ".": () => review("proposals"),
  "/": () => review("doubts"),
  "+": () => zoom(0.5),
  "=": () => zoom(0.5),
  "-": () => zoom(2),
  Home: () => setView(...page.outline.extent),
  "<": () => ($("#speed").value /= 2),
  ">": () => ($("#speed").value *= 2),
  ",": nextPerson,
  Escape: () => select(null),
  PageUp: () => openBag(page.bag - 1),
  PageDown: () => openBag(page.bag + 1),
};

function actionFor(event) {
  const { key, shiftKey, altKey } = event;
  if ((event.ctrlKey && !altKey) || event.metaKey) {
    // Ctrl with Alt is AltGr, which types [ and ]
    const way = { z: shiftKey ? "redo" : "undo", y: "redo" }[key.toLowerCase()];
    return way && (() => step(way));
  }
  const intent = page.state?.intents[INTENT_KEYS.indexOf(key)];
  // A key that is held must not label or accept what no one has looked at.
  if (event.repeat && (intent || key === "Enter")) return () => {};
  return intent ? () => label(intent.name) : KEYS[key];
}

addEventListener("keydown", (event) => {
  if (event.key === "Escape") event.target.blur?.();
  const isTyping = event.target.matches("input, select");
  const isPressing = event.target.matches("button, summary") && [" ", "Enter"].includes(event.key);
  const action = !isTyping && !isPressing && actionFor(event);
  if (!action) return;
  event.preventDefault();
  inTurn(() => (page.outline || event.key.startsWith("Page")) && action(event));
});

// After a click, the keys go to the time line again.
addEventListener(
  "click",
  ({ target, detail }) => detail && target.closest("button, summary")?.blur(),
);
addEventListener("change", ({ target }) => target.matches("select, #speed") && target.blur());
$("#play").addEventListener("click", togglePlay);
$("#undo").addEventListener("click", () => inTurn(() => step("undo")));
$("#redo").addEventListener("click", () => inTurn(() => step("redo")));
$("#person").addEventListener("change", ({ target }) => setPerson(target.value));
$("#new-intent").addEventListener("submit", (event) => {
  event.preventDefault();
  const field = event.target.elements.intent;
  const name = field.value;
  field.value = "";
  field.blur();
  if (name) inTurn(() => addIntent(name));
});

on("outline time", () => ($("#clock").value = seconds(page.time)));
on("outline person", () => {
  const ids = page.outline.people.map(({ id }) => id);
  $("#person").hidden = ids.length < 2;
  $("#person").replaceChildren(
    ...ids.map((id) => element("option", { value: id, selected: id === page.person }, id)),
  );
});

for (;;) {
  await inTurn(refresh);
  await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
}
