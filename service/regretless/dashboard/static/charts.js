// The two charts. Chart.js draws on a canvas, where a name cannot be anything but text.

import { byId, html, render } from "./dom.js";
import { capitalised, interval, number, percent, shortened, stepLabels } from "./format.js";
import { colourOf, themed } from "./palette.js";

const OTHERS = "All other arms";
let shown = null;

/** A dashed line at each step in which the learner detected a change. */
const changeMarks = {
  id: "changeMarks",
  afterDatasetsDraw({ ctx, chartArea, scales }, _, { steps }) {
    ctx.save();
    ctx.strokeStyle = themed("text");
    ctx.setLineDash([4, 4]);
    ctx.beginPath();
    for (const step of steps) {
      const x = scales.x.getPixelForValue(step);
      ctx.moveTo(x, chartArea.top);
      ctx.lineTo(x, chartArea.bottom);
    }
    ctx.stroke();
    ctx.restore();
  },
};

function draw(box, type, { history, changes }, { datasets, y, tooltip }) {
  const hasData = datasets.some(({ data }) => data.some((value) => value !== null));
  box.classList.toggle("empty", !hasData);
  const ticks = { color: themed("muted"), font: { family: themed("font"), size: 11 } };
  const border = { display: false };
  const data = { labels: stepLabels(history), datasets };
  const options = {
    animation: false,
    maintainAspectRatio: false,
    interaction: { mode: "index", intersect: false },
    scales: {
      x: {
        stacked: true,
        border,
        grid: { display: false },
        ticks: { ...ticks, maxRotation: 0, maxTicksLimit: 6, autoSkipPadding: 24 },
      },
      y: { ...y, border, grid: { color: themed("line") }, ticks: { ...ticks, maxTicksLimit: 6, ...y.ticks } },
    },
    plugins: {
      legend: { display: false },
      tooltip,
      changeMarks: { steps: changes.map((change) => history.times.indexOf(change.from)) },
    },
  };
  const canvas = box.querySelector("canvas");
  const chart = Chart.getChart(canvas);
  if (chart) Object.assign(chart, { data, options }).update();
  else new Chart(canvas, { type, data, options, plugins: [changeMarks] });
}

function renderShares({ report, colours, job }) {
  const series = report.history.shares;
  render(byId("share-title"), job.shares);
  draw(byId("share-chart"), "bar", report, {
    datasets: series.map(({ arm, shares }) => ({
      label: shortened(arm ?? OTHERS),
      data: shares,
      backgroundColor: themed(colourOf(colours, arm)),
      barPercentage: 1,
      categoryPercentage: 1,
    })),
    y: { stacked: true, min: 0, max: 1, ticks: { stepSize: 0.25, callback: (share) => `${100 * share}%` } },
    tooltip: {
      filter: ({ raw }) => raw > 0,
      itemSort: (a, b) => b.raw - a.raw,
      callbacks: { label: ({ dataset, raw }) => `${dataset.label}: ${percent(raw)}` },
    },
  });
  const entry = (mark, text) =>
    html("span", { title: text }, html("i", { class: mark }), html("span", { class: "clipped" }, text));
  render(
    byId("legend"),
    series.map(({ arm }) => entry(`dot ${colourOf(colours, arm)}`, arm ?? OTHERS)),
    report.changes.length > 0 && entry("dash", "Change detected"),
  );
}

function renderCurve({ report }) {
  const name = byId("curve").hidden ? "outcome" : byId("curve").elements.curve.value;
  const comparison = name === "outcome" ? null : report[name];
  const { total, low, high } = comparison ? report.history[name] : { total: report.history.outcome };
  const hasBand = comparison?.exact === false;
  render(byId("curve-title"), comparison ? `${capitalised(name)} so far` : `Mean ${report.measure}`);
  const caption = hasBand ? "An estimate, with its 95% interval." : "Exact.";
  render(byId("curve-caption"), comparison ? caption : "What the service got in each step.");

  const line = { spanGaps: true, pointRadius: 0, pointHoverRadius: 0, borderWidth: 0 };
  const points = total.filter((value) => value !== null).length;
  const colour = themed("accent");
  const main = { borderWidth: 2, borderColor: colour, backgroundColor: colour, pointHoverRadius: 4 };
  const band = [
    { ...line, label: "low", data: low },
    { ...line, label: "high", data: high, fill: "-1", backgroundColor: themed("band") },
  ];
  draw(byId("curve-chart"), "line", report, {
    datasets: [
      { ...line, ...main, label: name, data: total, pointRadius: points < 10 ? 3 : 0 },
      ...(hasBand ? band : []),
    ],
    y: { beginAtZero: Boolean(comparison), ticks: { maxTicksLimit: 8, callback: number } },
    tooltip: {
      displayColors: false,
      filter: ({ datasetIndex }) => datasetIndex === 0,
      callbacks: {
        label: ({ raw, dataIndex: at }) => number(raw) + (hasBand ? ` (${interval([low[at], high[at]])})` : ""),
      },
    },
  });
}

export function renderCharts(view) {
  shown = view;
  renderShares(view);
  renderCurve(view);
}

const redraw = () => shown && renderCharts(shown);
byId("curve").addEventListener("change", redraw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
