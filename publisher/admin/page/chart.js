// The last minutes of the status, as this tab has seen them, and their charts.

import { h, svg } from "./dom.js";
import { duration, number } from "./format.js";

const LONGEST_MS = 15 * 60000;
const SHORTEST_MS = 60000;
const GAP_MS = 15000;
const [WIDTH, HEIGHT] = [600, 100];

let samples = [];

export function remember({ time, rate, backlog }) {
  const at = Date.parse(time);
  samples = [...samples.filter((sample) => sample.at < at && at - sample.at <= LONGEST_MS), { at, rate, backlog }];
}

function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 5, 10].find((step) => step * unit >= value);
}

// Where nothing was seen, nothing is drawn.
function unbrokenRuns() {
  const runs = [];
  samples.forEach((sample, i) => {
    if (i === 0 || sample.at - samples[i - 1].at > GAP_MS) runs.push([]);
    runs.at(-1).push(sample);
  });
  return runs;
}

export function chart(member) {
  const end = samples.at(-1).at;
  const span = Math.max(SHORTEST_MS, end - samples[0].at);
  const top = roundUp(Math.max(10, ...samples.map((sample) => sample[member])));
  const x = (sample) => (WIDTH * (1 - (end - sample.at) / span)).toFixed(1);
  const y = (sample) => (HEIGHT * (1 - sample[member] / top)).toFixed(1);
  const shapes = unbrokenRuns().map((run) => {
    const points = run.map((sample) => `${x(sample)},${y(sample)}`).join(" ");
    return [
      svg("polygon", { points: `${x(run[0])},${HEIGHT} ${points} ${x(run.at(-1))},${HEIGHT}` }),
      svg("polyline", { points }),
    ];
  });
  const grid = [0, HEIGHT / 2, HEIGHT].map((level) => svg("line", { x1: 0, x2: WIDTH, y1: level, y2: level }));
  const label = `${member} over the last ${duration(span / 1000)}`;
  return h(`div.chart.${member}`, {},
    h("div.scale", {}, h("span", {}, number(top)), h("span", {}, "0")),
    svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": label }, grid, shapes),
    h("div.span", {}, h("span", {}, new Date(end - span).toISOString().slice(11, 19)), h("span", {}, "now")));
}
