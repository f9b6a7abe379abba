// What the page shows. A change is announced by name, and each part redraws what it must.

import { tell } from "./dom.js";
import { Offline, get } from "./requests.js";

export const page = {
  bag: 0,
  state: null, // from the server: the bags, the intents and this bag's labels
  outline: null, // this bag's episodes, features and happenings
  suggestions: { proposals: [], doubts: [], wanted: [] },
  person: "",
  view: [0, 1],
  time: 0,
  selection: null, // a stretch; with a `guess` it is a proposal or a doubt
};

const events = new EventTarget();
export const on = (names, listener) =>
  names.split(" ").forEach((name) => events.addEventListener(name, () => listener()));
export const announce = (name) => events.dispatchEvent(new Event(name));

export function report(error) {
  if (!(error instanceof Offline)) tell(error.message, true);
}

// Keys may come faster than the server saves, so all that changes the page takes turns.
let last = Promise.resolve();
export const inTurn = (action) => (last = last.then(action).catch(report));

export const colourOf = (name) =>
  page.state.intents.find((each) => each.name === name)?.colour ?? "#bbbbbb";
export const isFor = (person, span) => span.person === person || span.person === "";
export const episodes = () => page.outline.people.find(({ id }) => id === page.person).episodes;
export const holds = (span, time) => span.start <= time && time <= span.end;

export async function refresh() {
  const before = page.state;
  const state = await get(`bags/${page.bag}/state`);
  const { labelled, isReplayed } = state.bags[page.bag];
  const isNew = !page.outline && labelled !== null;
  if (isNew || (isReplayed && !page.outline.beliefs.length)) {
    page.outline = await get(`bags/${page.bag}/outline`);
    if (isNew) {
      page.person = page.outline.people[0].id;
      page.view = page.outline.extent;
      page.time = episodes()[0].start;
    }
    page.state = state;
    announce("outline");
  }
  page.state = state;
  const changed = (part) => JSON.stringify(before && part(before)) !== JSON.stringify(part(state));
  if (isNew || changed((each) => each)) announce("state");
  const loaded = ({ bags }) => bags.map((each) => each.labelled !== null);
  if (isNew || changed((each) => [each.revision, each.intents, loaded(each)])) announce("labels");
}

export async function openBag(number) {
  if (number === page.bag || !page.state.bags[number]) return;
  Object.assign(page, { bag: number, outline: null, selection: null });
  await refresh();
  announce("state");
}

export function setView(start, end) {
  const [first, last] = page.outline.extent;
  const width = Math.min(Math.max(end - start, 5 * page.outline.period), last - first);
  start = Math.min(Math.max(start, first), last - width);
  page.view = [start, start + width];
  announce("view");
}

export function zoom(factor, around = page.time) {
  setView(...page.view.map((edge) => around + factor * (edge - around)));
}

export function setTime(time) {
  const [first, last] = page.outline.extent;
  const [start, end] = page.view;
  page.time = Math.min(Math.max(time, first), last);
  if (page.time < start || page.time > end) {
    const from = page.time - (end - start) * (page.time < start ? 0.9 : 0.1);
    setView(from, from + end - start);
  }
  announce("time");
}

export function setPerson(person) {
  if (person === page.person) return;
  Object.assign(page, { person, selection: null });
  announce("person");
}

export function select(stretch) {
  page.selection = stretch;
  announce("selection");
}

// Brings a stretch into view, large enough to judge.
export function goTo({ start, end, person }) {
  if (person) setPerson(person);
  const [from, to] = page.view;
  const length = end - start;
  if (start < from || end > to || length < (to - from) / 25) {
    const width = length < (to - from) / 25 ? 5 * length : Math.max(to - from, 1.2 * length);
    setView((start + end - width) / 2, (start + end + width) / 2);
  }
  setTime((start + end) / 2);
}
