// The lines: beliefs above, then each input. Plotly draws them, and is given none of their names.

import { $, element, percent } from "./dom.js";
import { get, latestOnly } from "./requests.js";
import { on, page, report } from "./state.js";
import { placed } from "./strips.js";

const INKS = ["#1f2933", "#2457d6", "#b3361b", "#0b7a5b", "#8a4fbf", "#9a6700"];
const SENT_HEIGHT = 1000;
const LEGEND_ROW = 13; // pixels, as are the next two
const LEAST_HEIGHT = 84;
const PADDING = 5;

let lanes = [];
let drawn = null; // the lines that the plot has

function planLanes() {
  const { beliefs, features } = page.outline;
  const planned = [];
  if (beliefs.length) {
    const lines = beliefs.map((each, column) => ({ ...each, column, format: percent, width: 2 }));
    const measures = ["coherence", "familiarity"].map((name, index) => ({
      name,
      colour: INKS[index],
      column: beliefs.length + index,
    }));
    planned.push({ title: "Belief", track: "beliefs", lines, least: 120 });
    planned.push({ title: "", track: "beliefs", lines: measures, least: 50 });
  }
  features.forEach(([input, name], column) => {
    let lane = planned.at(-1);
    if (lane?.track !== "inputs" || lane.title !== input || lane.lines.length === INKS.length) {
      planned.push((lane = { title: input, track: "inputs", lines: [], least: LEAST_HEIGHT }));
    }
    lane.lines.push({ name, column, colour: INKS[lane.lines.length] });
  });
  const stretch = Math.min(
    2,
    (innerHeight - 260) / planned.reduce((sum, { least }) => sum + least, 0),
  );
  let top = 0;
  for (const lane of planned) {
    lane.top = top;
    lane.height = Math.max(
      lane.least * Math.max(stretch, 1),
      LEGEND_ROW * (lane.lines.length + 1) + 2,
    );
    top += lane.height;
  }
  return planned;
}

function drawLegends() {
  lanes = planLanes();
  drawn = null;
  const legends = lanes.map(({ title, lines, height }) => {
    const rows = lines.map((line) => {
      line.output = element("output");
      const name = element("span", { title: line.name }, line.name);
      return element(
        "div",
        {},
        element("i", { style: { background: line.colour } }),
        name,
        line.output,
      );
    });
    const style = { height: `${height}px` };
    return element("div", { className: "legend", style }, element("b", {}, title), ...rows);
  });
  $("#legends").replaceChildren(...legends);
}

export function showValues(moment) {
  for (const { track, lines } of lanes) {
    for (const { output, column, format = (value) => +value.toPrecision(3) } of lines) {
      const value = moment[track]?.[column];
      output.value = value === undefined ? "" : value === null ? "missing" : format(value);
    }
  }
}

function traces({ track, lines, top, height }, sent) {
  const down = (y) =>
    y < 0 ? null : top + height - PADDING - (y / SENT_HEIGHT) * (height - 2 * PADDING);
  return sent[track]
    ? lines.map(({ column, colour, width = 1 }) => ({
        x: sent[track].x,
        y: sent[track].y[column].map(down),
        mode: "lines",
        line: { color: colour, width },
      }))
    : [];
}

// Where any of a lane's values is missing, as stretches.
function shadeMissing({ track, lines, top, height }, { inputs }) {
  if (track !== "inputs") return [];
  const lacking = new Set(lines.flatMap(({ column }) => inputs.missing[column]));
  const half = page.outline.period / 2;
  const stretches = [];
  inputs.buckets.forEach(([start, end], index) => {
    if (!lacking.has(index)) return;
    if (stretches.at(-1)?.end >= start - 2 * half) stretches.at(-1).end = end + half;
    else stretches.push({ start: start - half, end: end + half });
  });
  return stretches.map(({ start, end }) =>
    element("span", { style: { ...placed(start, end), top: `${top}px`, height: `${height}px` } }),
  );
}

const drawLines = latestOnly(async () => {
  const { bag, outline, person, view } = page;
  if (!outline) return;
  const sent = await get(`bags/${bag}/lines`, { person, start: view[0], end: view[1] });
  if (outline !== page.outline) return;
  const height = lanes.at(-1).top + lanes.at(-1).height;
  const axis = { zeroline: false, showticklabels: false, gridcolor: "#d9dee4" };
  await Plotly.react(
    $("#plot"),
    lanes.flatMap((lane) => traces(lane, sent)),
    {
      width: $("#lanes").clientWidth,
      height,
      margin: { l: 0, r: 0, t: 0, b: 0 },
      showlegend: false,
      xaxis: { ...axis, range: [...view], showgrid: false },
      yaxis: { ...axis, range: [height, 0], tickvals: lanes.map(({ top }) => top) },
    },
    { staticPlot: true },
  );
  drawn = view;
  follow();
  $("#missing").replaceChildren(...lanes.flatMap((lane) => shadeMissing(lane, sent)));
}, report);

// Stretches what is drawn to the present view, until the lines for that have come.
function follow() {
  const [start, end] = page.view;
  const [from, to] = drawn ?? page.view;
  const transform = `translateX(${(100 * (from - start)) / (end - start)}%) scaleX(${(to - from) / (end - start)})`;
  Object.assign($("#plot").style, { transform, transformOrigin: "0 0" });
  $("#missing").replaceChildren();
}

on("outline", drawLegends);
on("view", follow);
on("outline view person", drawLines);
addEventListener("resize", drawLines);
