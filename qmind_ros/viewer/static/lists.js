// The bags, the intents, the proposals and the doubts.

import { $, element, listItem, percent, refill, seconds, tell } from "./dom.js";
import { INTENT_KEYS, isSelected, label, loadSuggestions, show } from "./labelling.js";
import { latestOnly } from "./requests.js";
import { inTurn, on, openBag, page, report } from "./state.js";

const LISTED_PROPOSALS = 8;

function drawBags() {
  const { bags, labelFile, labelProblem } = page.state;
  refill(
    $("#bags"),
    bags.map(({ name, labelled, problem }, number) => {
      const detail =
        labelled !== null ? `${percent(labelled)} labelled` : problem ? "unreadable" : "…";
      return listItem(name, detail, number === page.bag, () => inTurn(() => openBag(number)));
    }),
  );
  const { name, stage, progress, problem } = bags[page.bag];
  document.title = `${name} · qmind view`;
  $("#loading").hidden = !stage;
  $("#loading span").textContent = stage;
  $("#loading progress").value = progress;
  $("#timeline").hidden = !page.outline;
  Object.assign($("#saved"), {
    textContent: labelFile && `Saves to ${labelFile.split(/[\\/]/).at(-1)}`,
    title: labelFile,
  });
  if (problem || labelProblem) tell(problem || labelProblem, true);
}

function drawIntents() {
  const { intents, labels, mayAddIntents, labelProblem } = page.state;
  $("#intents").replaceChildren(
    ...intents.map(({ name, colour }, index) => {
      const key = element("kbd", { style: { background: colour } }, INTENT_KEYS[index] ?? " ");
      return element("button", { onclick: () => inTurn(() => label(name)) }, key, name);
    }),
  );
  $("#new-intent").hidden = !mayAddIntents;
  if (labels.length || labelProblem || !page.outline) return;
  tell(
    intents.length
      ? "No labels yet. Press an intent's key to label the episode at the cursor, or drag over a stretch first."
      : "No labels yet. First name the intents that a person may have, in the field above.",
  );
}

function drawSuggestions() {
  const { proposals, doubts, wanted } = page.suggestions;
  const item = (text) => (each) => {
    const bag = each.bag === page.bag ? "" : `bag ${each.bag + 1}, `;
    return listItem(text(each), bag + seconds(each.start), isSelected(each), () =>
      inTurn(() => show(each)),
    );
  };
  $("#proposal-count").textContent = proposals.length ? `(${proposals.length})` : "";
  let hint = "Nothing is left to label.";
  if (proposals.length) hint = "The least sure first. None is a label until you accept it.";
  else if (wanted.length)
    hint = `They come after two examples of each intent. Still wanted: ${wanted.join(", ")}.`;
  else if (page.state.intents.length < 2) hint = "They come after two examples of each intent.";
  $("#proposal-hint").textContent = hint;
  $("#proposals").replaceChildren(
    ...proposals.slice(0, LISTED_PROPOSALS).map(item(({ guess }) => `${guess}?`)),
  );
  $("#doubts-title").hidden = !doubts.length;
  $("#doubts").replaceChildren(
    ...doubts.map(item(({ intent, guess }) => `${intent}, or ${guess}?`)),
  );
}

on("outline", () => {
  $("#timeline").hidden = false;
  $("#notes").replaceChildren(...page.outline.notes.map((note) => element("li", {}, note)));
});
on("state", drawBags);
on("labels", drawIntents);
on(
  "labels",
  latestOnly(async () => page.outline && loadSuggestions(), report),
);
on("suggestions selection", drawSuggestions);
