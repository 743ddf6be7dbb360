// For a problem with parameters: the recommended values, and what each parameter does.

import { byId, html, renderTable, svg } from "./dom.js";
import { NONE, number, shortened, signed, some } from "./format.js";

const WIDTH = 200;
const HEIGHT = 44;
const MARGIN = 4;

const exactly = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 6 }).format;

/** An integer is shown in full, since it is there to be copied. */
function shown(value) {
  if (typeof value !== "number" || Number.isInteger(value)) return shortened(String(value), 24);
  return Math.abs(value) < 1e-4 ? Number(value.toPrecision(4)).toExponential() : exactly(value);
}

function extent({ low, high, log, integer, choices }) {
  if (choices) return some(choices.map(shown), 4);
  return [`${shown(low)} to ${shown(high)}`, integer && "integer", log && "log"].filter(Boolean).join(", ");
}

/** Each value's place across the plot, from 0 to 1. */
function places({ log, choices }, values) {
  if (choices || values.length === 1) return values.map((_, at) => (at + 0.5) / values.length);
  const scaled = log ? values.map(Math.log) : values;
  return scaled.map((value) => (value - scaled[0]) / (scaled.at(-1) - scaled[0]));
}

/** All plots share one scale, so that a flat line is a parameter that matters little. */
function plot({ parameter, effect, recommended }, [least, most]) {
  const { values, mean, low, high } = effect;
  const xs = places(parameter, values).map((place) => MARGIN + place * (WIDTH - 2 * MARGIN));
  const y = (outcome) => MARGIN + ((most - outcome) / (most - least || 1)) * (HEIGHT - 2 * MARGIN);
  const path = (outcomes) => outcomes.map((outcome, at) => `${xs[at]},${y(outcome)}`);
  const dot = (at) =>
    svg(
      "circle",
      { cx: xs[at], cy: y(mean[at]), r: values[at] === recommended ? 4 : 2 },
      svg("title", {}, `${shown(values[at])}: ${number(mean[at])}`),
    );
  const marks = parameter.choices
    ? values.flatMap((_, at) => [svg("line", { x1: xs[at], x2: xs[at], y1: y(low[at]), y2: y(high[at]) }), dot(at)])
    : [
        svg("polygon", { points: [...path(low), ...path(high).reverse()].join(" ") }),
        svg("polyline", { points: path(mean).join(" ") }),
        values.includes(recommended) && dot(values.indexOf(recommended)),
      ];
  return svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Estimated outcome" }, marks);
}

export function renderTuning({ problem, report }) {
  const rows = Object.entries(problem.parameters).map(([name, parameter]) => ({
    name,
    parameter,
    effect: Object.hasOwn(report.effects, name) ? report.effects[name] : null,
    recommended: report.recommended?.[name] ?? NONE,
  }));
  const means = rows.flatMap(({ effect }) => effect?.mean ?? []);
  const scale = [Math.min(...means), Math.max(...means)];
  const columns = [
    { title: "Parameter", cell: ({ name }) => html("span", { class: "clipped", title: name }, name) },
    { title: "Recommended", style: "number", cell: ({ recommended }) => html("b", {}, shown(recommended)) },
    { title: "Range", style: "muted optional", cell: ({ parameter }) => extent(parameter) },
    means.length > 0 && {
      title: `Estimated ${report.measure} across the range`,
      style: "effect",
      cell: (row) => row.effect && plot(row, scale),
    },
    means.length > 0 && { title: "Best to worst", style: "number optional", cell: ({ effect }) => number(effect?.size) },
    !means.length && rows.some(({ effect }) => effect) && {
      title: "Recent slope",
      style: "number",
      cell: ({ effect }) => signed(effect?.slope),
    },
  ];
  renderTable(byId("effects"), columns, rows);
}
