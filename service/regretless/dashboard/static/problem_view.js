// One problem's page: its filters, and loading what they ask for.

import { getProblem, getReport, recentDecisions, someSegments } from "./api.js";
import { renderArms, resetArms, setUpArms } from "./arms.js";
import { renderCharts } from "./charts.js";
import { renderDecisions } from "./decisions.js";
import { byId, html, onSubmit, render } from "./dom.js";
import { capitalised, shortened } from "./format.js";
import { jobOf } from "./jobs.js";
import { assignColours } from "./palette.js";
import { renderSummary } from "./summary.js";
import { renderTuning } from "./tuning.js";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
// A range starts on a boundary of the service's totals at that age, which is cheapest to report.
const RANGES = {
  "All time": null,
  "Last 5 minutes": { length: 5 * MINUTE, boundary: MINUTE },
  "Last hour": { length: HOUR, boundary: MINUTE },
  "Last 24 hours": { length: DAY, boundary: HOUR },
  "Last 7 days": { length: 7 * DAY, boundary: HOUR },
  "Last 30 days": { length: 30 * DAY, boundary: DAY },
};

const form = byId("filters");
const fields = form.elements;
let current = null;
let segment = "";

function rangeStart() {
  const range = RANGES[fields.range.value];
  if (!range) return null;
  const start = Date.now() - range.length;
  return new Date(start - (start % range.boundary)).toISOString();
}

function switchTo(name) {
  current = name;
  segment = fields.segment.value = "";
  for (const id of ["figures", "segment-filter"]) byId(id).hidden = true;
  render(fields.baseline);
  render(byId("settings"));
  render(byId("name"), name);
  document.title = `${name} · Regretless`;
  resetArms();
}

function renderFilters({ problem, report, job }, segments) {
  byId("segment-filter").hidden = !problem.segments && !segment;
  render(byId("segments"), segments.map((each) => html("option", { value: each.segment })));
  const chosen = fields.baseline.value;
  const names = new Set([...report.arms.map(({ arm }) => arm), chosen].filter(Boolean));
  render(
    fields.baseline,
    html("option", { value: "" }, capitalised(job.evenSplit)),
    [...names].map((name) => html("option", { value: name }, shortened(name))),
  );
  if (fields.baseline.value !== chosen) fields.baseline.value = chosen;
}

export async function loadProblem(name, isLatest) {
  if (name !== current) switchTo(name);
  const filters = { from: rangeStart(), segment };
  const [problem, report, decisions, segments] = await Promise.all([
    getProblem(name, segment),
    getReport(name, { ...filters, baseline: fields.baseline.value }),
    recentDecisions(name, filters),
    someSegments(name),
  ]);
  if (!isLatest()) return;
  const colours = assignColours(report.history.shares.map(({ arm }) => arm));
  const view = { problem, report, decisions, colours, job: jobOf(problem) };
  byId("figures").hidden = false;
  renderFilters(view, segments);
  const [subject, renderSubject] = view.job.declaredBy ? ["values", renderTuning] : ["arms", renderArms];
  for (const each of document.querySelectorAll("[data-with]")) each.hidden = each.dataset.with !== subject;
  for (const part of [renderSummary, renderCharts, renderSubject, renderDecisions]) part(view);
}

export function setUpProblemView(refresh) {
  render(fields.range, Object.keys(RANGES).map((name) => html("option", {}, name)));
  const apply = () => {
    // Read only now, so that a refresh never asks for a half-typed segment.
    segment = fields.segment.value;
    refresh();
  };
  form.addEventListener("change", apply);
  onSubmit(form, apply);
  setUpArms(refresh);
}
