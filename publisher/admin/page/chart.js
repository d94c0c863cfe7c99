// The figures of an outbox or a destination: as they are now, and as the history has them.

import { background } from "./api.js";
import { h, svg } from "./dom.js";
import { clock, duration, number, rate } from "./format.js";
import { note, problem } from "./parts.js";
import { viewUrl } from "./place.js";

const RENEW_MS = 10000;
const LAG_MS = 120000; // the history's last point may be this much older than the status
const [WIDTH, HEIGHT] = [600, 100];
const SPANS = [["Day", 24], ["Hour", 1]];
const AGE_TOPS = [60, 300, 900, 3600, 3 * 3600, 6 * 3600, 12 * 3600, 86400];

const history = background();
let hours = SPANS[0][1];

function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 10)));
  return unit * [1, 2, 5, 10].find((step) => step * unit >= value);
}

const CHARTS = [
  { member: "backlog", name: "Backlog", unit: "due", format: number, top: roundUp },
  { member: "oldest_age_seconds", name: "Oldest due", format: duration, top: (age) => AGE_TOPS.find((top) => top >= age) ?? Math.ceil(age / 86400) * 86400 },
  { member: "rate", name: "Rate", unit: "events/s", format: rate, top: roundUp },
];

// Where nothing was seen, nothing is drawn.
function unbrokenRuns({ points, step_seconds: step }, member, end, latest) {
  const runs = [[]];
  for (const point of points) {
    if (point[member] === null) runs.push([]);
    else runs.at(-1).push({ at: Math.min(end, Date.parse(point.time) + step * 500), value: point[member] });
  }
  if (end - runs.at(-1).at(-1)?.at > step * 500 + LAG_MS) runs.push([]);
  runs.at(-1).push({ at: end, value: latest });
  return runs.filter((run) => run.length > 0);
}

function plot({ member, name, format, top: topOf }, record, time, latest) {
  const [end, span] = [Date.parse(time), hours * 3600000];
  const runs = unbrokenRuns(record, member, end, latest);
  const peak = runs.flat().reduce((best, sample) => (sample.value > best.value ? sample : best));
  const top = topOf(peak.value);
  const x = ({ at }) => (WIDTH * Math.max(0, 1 - (end - at) / span)).toFixed(1);
  const y = ({ value }) => (HEIGHT * (1 - value / top)).toFixed(1);
  const shapes = runs.map((run) => {
    const points = [run[0], ...run].map((sample) => `${x(sample)},${y(sample)}`).join(" ");
    return [svg("polygon", { points: `${x(run[0])},${HEIGHT} ${points} ${x(run.at(-1))},${HEIGHT}` }), svg("polyline", { points })];
  });
  const grid = [0, HEIGHT / 2, HEIGHT].map((level) => svg("line", { x1: 0, x2: WIDTH, y1: level, y2: level }));
  const summary = peak.value > 0 ? `Highest ${format(peak.value)}, at ${clock(peak.at)}` : "None seen";
  return [
    h("small.peak", {}, summary),
    h("div.chart", {},
      h("div.scale", {}, h("span", {}, format(top).replace(" 0 min", "")), h("span", {}, "0")),
      svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": `${name} over time. ${summary}` }, grid, shapes),
      h("div.span", {}, [3, 2, 1].map((thirds) => h("span", {}, clock(end - (span * thirds) / 3))), h("span", {}, "now"))),
  ];
}

function spanButton([label, value]) {
  function onclick() {
    hours = value;
    dispatchEvent(new Event("redraw"));
  }
  return h("button", { type: "button", "aria-pressed": String(value === hours), onclick }, label);
}

// `now` is the status, or one of its destinations.
export function figures(status, now, destination) {
  const scope = destination ? { destination } : {};
  const { answer, refusal } = history("history", { ...scope, hours }, Math.floor(Date.now() / RENEW_MS));
  const about = (value) => (status.estimated && value >= 1000 ? "≈ " : "");
  const graph = (chart) => {
    const value = now[chart.member] ?? null;
    return h(`section.graph.${chart.member}`, { "aria-label": chart.name }, h("h3", {}, chart.name),
      h("p.value", {}, chart.member === "backlog" && about(value), value === null ? "none" : chart.format(value), chart.unit && h("small", {}, ` ${chart.unit}`)),
      answer ? plot(chart, answer, status.time, value ?? 0) : !refusal && h("div.chart"));
  };
  const count = (name, tone) => now[name] !== undefined &&
    h(`a.count-of.${now[name] > 0 ? tone : "plain"}`, { href: viewUrl("events", { status: name, ...scope }) }, h("strong", {}, about(now[name]), number(now[name])), ` ${name}`);
  return h("section.panel", { "aria-label": "Figures", "data-key": "figures" },
    h("header", {}, h("div.buttons", {}, count("failed", "bad"), count("held", "warn"), count("delayed", "plain")),
      h("div.switch", { role: "group", "aria-label": "The charts cover the last" }, SPANS.map(spanButton))),
    h("div.graphs", {}, CHARTS.map(graph)),
    refusal && (refusal.status === 500 ? problem(refusal, "There is no history") : note("The history cannot be read just now.")));
}
