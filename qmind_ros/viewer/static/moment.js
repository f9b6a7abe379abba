// All that is shown of the cursor's time: the picture, the view from above, and the robot's mind.

import { $, element, listItem, refill, seconds, shape } from "./dom.js";
import { label } from "./labelling.js";
import { showValues } from "./lanes.js";
import { download, get, latestOnly } from "./requests.js";
import { colourOf, inTurn, isFor, on, page, report, setTime } from "./state.js";
import { SIGNS } from "./strips.js";

const FLOOR = { width: 300, height: 220, margin: 22 };
const NEARBY = 4; // happenings, on each side of the cursor
const camera = $("#camera select");

function drawFloor({ people, targets }) {
  const [[left, bottom], [right, top]] = page.outline.floor;
  const { width, height, margin } = FLOOR;
  const scale =
    1 /
    Math.max((right - left) / (width - 2 * margin), (top - bottom) / (height - 2 * margin), 1e-9);
  const at = ([x, y]) => [
    width / 2 + (x - (left + right) / 2) * scale,
    height / 2 - (y - (bottom + top) / 2) * scale,
  ];
  const dot = (place, r, fill, name) => {
    const [cx, cy] = at(place);
    return [
      shape("circle", { cx, cy, r, fill }),
      shape("text", { x: cx, y: cy - r - 3, "text-anchor": "middle" }, name),
    ];
  };
  const things = targets.map(([id, place]) => {
    const group = shape("g", { class: "target" }, ...dot(place, 9, colourOf(id), id));
    group.addEventListener("pointerdown", () => inTurn(() => label(id)));
    return group;
  });
  const walkers = people.map(({ id, trail }) => {
    const ink = id === page.person ? "#1f2933" : "#9aa5b1";
    const way = shape("polyline", { points: trail.map(at).join(" "), fill: "none", stroke: ink });
    return shape("g", { "pointer-events": "none" }, way, ...dot(trail[0], 4, ink, id));
  });
  $("#floor svg").replaceChildren(...things, ...walkers);
  const hint = targets.length ? " Click a target to label." : "";
  $("#floor figcaption").textContent =
    `From above, ${+(width / scale).toPrecision(2)} units across.${hint}`;
}

function drawRobot({ decision }) {
  const [state, reason] = decision ?? [];
  $("#decision").hidden = !page.outline.beliefs.length;
  $("#decision").replaceChildren(
    ...(state ? [element("b", {}, state), `: ${reason}`] : ["No one is seen now."]),
  );
  const own = page.outline.happenings.filter((each) => !page.person || isFor(page.person, each));
  const past = own.findLastIndex(({ time }) => time <= page.time + 1e-6);
  const items = own.slice(Math.max(past + 1 - NEARBY, 0), past + 1 + NEARBY).map((each) => {
    const text = `${SIGNS[each.kind]} ${each.is_recorded ? "Recorded " : ""}${each.kind}: ${each.text}`;
    return listItem(text, seconds(each.time), each === own[past], () => setTime(each.time));
  });
  refill($("#happenings"), items);
}

const drawMoment = latestOnly(async () => {
  const { bag, outline, person, time } = page;
  if (!outline) return;
  const moment = await get(`bags/${bag}/moment`, { person, time });
  if (outline !== page.outline) return;
  showValues(moment);
  if (outline.floor) drawFloor(moment);
  drawRobot(moment);
}, report);

function showPicture(blob, remark) {
  const picture = $("#camera img");
  URL.revokeObjectURL(picture.src);
  if (blob) picture.src = URL.createObjectURL(blob);
  picture.style.visibility = blob ? "" : "hidden";
  $("#camera span").textContent = remark;
}

const drawPicture = latestOnly(
  async () => {
    if (!page.outline?.cameras.length) return;
    const response = await download(`bags/${page.bag}/picture`, {
      camera: camera.value,
      time: page.time,
    });
    const blob = response.status === 200 && (await response.blob());
    showPicture(blob, blob ? "" : "The camera has no picture at this time.");
  },
  (error) => showPicture(null, error.message),
);

on("outline", () => {
  const { cameras, floor, happenings, beliefs } = page.outline;
  const chosen = camera.value;
  camera.replaceChildren(
    ...cameras.map((name) => element("option", { selected: name === chosen }, name)),
  );
  $("#camera").hidden = !cameras.length;
  $("#floor").hidden = !floor;
  $("#robot").hidden = !happenings.length && !beliefs.length;
});
on("outline time person", drawMoment);
on("outline time", drawPicture);
camera.addEventListener("change", drawPicture);
