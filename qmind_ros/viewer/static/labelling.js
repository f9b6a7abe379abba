// What each key and click does to the labels.

import { tell } from "./dom.js";
import { get, post } from "./requests.js";
import {
  announce,
  episodes,
  goTo,
  holds,
  isFor,
  openBag,
  page,
  refresh,
  select,
  setPerson,
  setTime,
} from "./state.js";

// Those of `qmind label`, and then capitals.
const LETTERS = "abcdefghijklmnoprstuvwxyz";
export const INTENT_KEYS = [..."123456789", ...LETTERS, ...LETTERS.toUpperCase()];

async function change(path, body) {
  try {
    return await post(path, { revision: page.state.revision, ...body });
  } finally {
    await refresh();
  }
}

export async function save({ start, end, intent, person }, replaces = null) {
  await change(`bags/${page.bag}/labels`, { start, end, intent, person, replaces });
  tell("");
}

export async function loadSuggestions() {
  page.suggestions = await get("suggestions");
  announce("suggestions");
}

export async function label(intent) {
  const { selection } = page;
  if (selection) {
    await save({ ...selection, intent });
    select(null);
    if (selection.guess && !selection.intent) {
      await loadSuggestions();
      await review("proposals");
    }
    return;
  }
  const episode = episodes().find((each) => holds(each, page.time));
  if (!episode) throw new Error("The cursor is in no episode. Press ↓, or drag over a stretch.");
  await save({ ...episode, intent });
  toEpisode(+1);
}

export function toEpisode(way) {
  const next =
    way > 0
      ? episodes().find(({ start }) => start > page.time)
      : episodes().findLast(({ end }) => end < page.time);
  select(null);
  if (next) goTo(next);
  else tell(`This is the ${way > 0 ? "last" : "first"} episode. Page ↑ and ↓ go to other bags.`);
}

// Goes to the next of the proposals or the doubts.
export async function review(kind) {
  const list = page.suggestions[kind];
  const next = list[(list.findIndex(isSelected) + 1) % list.length];
  if (next) await show(next);
  else tell(`There are no ${kind} now.`);
}

export const isSelected = ({ bag, start, person }) =>
  page.selection?.bag === bag && page.selection.start === start && page.selection.person === person;

export async function show(suggestion) {
  await openBag(suggestion.bag);
  goTo(suggestion);
  select(suggestion);
  tell(
    suggestion.intent
      ? `Labelled ${suggestion.intent}, but it looks like ${suggestion.guess}. Enter changes it to that.`
      : `Is this ${suggestion.guess}? Enter accepts, and an intent's key corrects.`,
  );
}

export const accept = () =>
  page.selection?.guess ? label(page.selection.guess) : review("proposals");

// The place of the label under the cursor or, if there is none, of the nearest that `fits`.
function nearestLabel(fits) {
  const distance = ({ start, end }) => Math.max(start - page.time, page.time - end, 0);
  const own = page.state.labels.filter((each) => isFor(page.person, each) && fits(each));
  const [nearest] = own.toSorted((a, b) => distance(a) - distance(b));
  if (!nearest) throw new Error("There is no label here.");
  return page.state.labels.indexOf(nearest);
}

export function moveEdge(edge) {
  const place = nearestLabel(({ start, end }) =>
    edge === "start" ? page.time < end : start < page.time,
  );
  return save({ ...page.state.labels[place], [edge]: page.time }, place);
}

export async function remove() {
  const place = page.selection ? null : nearestLabel((each) => holds(each, page.time));
  await save({ ...(page.selection ?? page.state.labels[place]), intent: "" }, place);
  select(null);
}

export async function step(way) {
  const { bag, span } = await change(way, {});
  await openBag(bag);
  select(null);
  if (span?.person) setPerson(span.person);
  if (span) setTime((span.start + span.end) / 2);
  tell(way === "undo" ? "Undone." : "Redone.");
}

export const addIntent = (name) => change("intents", { name });
