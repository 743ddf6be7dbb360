// A problem at a glance: its settings, warnings and headline figures.

import { byId, html, render } from "./dom.js";
import { capitalised, count, interval, moment, number, shortened, signed, some } from "./format.js";
import { algorithmOf } from "./jobs.js";

const WARNING_NOTES = new Set(["late_outcomes", "range_widened", "no_randomness"]);

function tags({ problem, report, job }) {
  const algorithm = algorithmOf(problem);
  return [
    job.title,
    `${capitalised(report.measure)}: ${report.better} is better`,
    algorithm !== job.name && `Algorithm ${algorithm}`,
    job.setting && `${job.settingLabel || job.setting}: ${number(problem[job.setting])}`,
    problem.deadline?.seconds && `Deadline ${number(problem.deadline.seconds)} s`,
    problem.segments && `${count(problem.segments)} segment${problem.segments > 1 ? "s" : ""}`,
  ].filter(Boolean);
}

function tile(title, value, details, tone = "") {
  return html(
    "section",
    { class: "card tile" },
    html("h2", {}, title),
    html("p", { class: `value ${tone}` }, value),
    details.filter(Boolean).map((detail) => html("p", { class: "muted" }, detail)),
  );
}

function comparisonTile(title, comparison, format, detail, tone) {
  if (!comparison.enough_data) return tile(title, "Not enough data", [], "lacking");
  const certainty = comparison.exact ? "Exact" : `Estimate: ${interval(comparison.interval)}`;
  return tile(title, format(comparison.total), [certainty, detail], tone);
}

function gainTile({ report: { gain }, job }) {
  const [low, high] = gain.interval ?? [gain.total, gain.total];
  // Colour is a claim, so it waits until the whole interval agrees.
  const tone = (low > 0 && "good") || (high < 0 && "bad") || "";
  const title = `Gain over ${shortened(gain.against[0] ?? job.evenSplit)}`;
  return comparisonTile(title, gain, signed, `${signed(gain.per_round)} per ${job.round}`, tone);
}

function regretTile({ report: { regret } }) {
  const rivals = some(regret.against.map((arm) => shortened(arm, 28)));
  return comparisonTile("Regret", regret, number, `${regret.total < 0 ? "Ahead of" : "Against"} the best: ${rivals}`);
}

function decisionsTile({ report: { counts } }) {
  return tile("Decisions", count(counts.decisions), [
    `${count(counts.pending)} pending · ${count(counts.late)} late`,
    counts.defaulted > 0 && `${count(counts.defaulted)} took the default`,
    counts.self_duels > 0 && `${count(counts.self_duels)} were an arm against itself`,
    counts.void > 0 && `${count(counts.void)} are void`,
  ]);
}

function outcomeTile({ report, job }) {
  const change = report.changes.at(-1);
  const details = [
    `Over ${count(report.counts.learned)} learned`,
    change && `Change detected ${moment(change.from)}`,
  ];
  if (!job.ownOutcomeIsConstant) return tile(`Mean ${report.measure}`, number(report.outcome), details);
  return tile("Best arm", shortened(report.regret.against[0] ?? number(null), 16), details);
}

function switchesTile({ report: { switches } }) {
  const details = [`In the latest ${count(switches?.decisions)}`, `They cost ${number(switches?.cost)}`];
  return switches && tile("Switches", count(switches.switches), details);
}

function verdictTile({ report: { verdict, lifts }, problem }) {
  if (!verdict) return null;
  const arm = verdict.winner ?? verdict.leader;
  const lift = Object.hasOwn(lifts, arm) && lifts[arm].interval;
  const details = [
    !verdict.winner && `Could be best: ${some(verdict.could_be_best.map((each) => shortened(each, 16)))}`,
    lift && `${shortened(arm, 16)} against ${shortened(problem.experiment.control, 16)}: ${interval(lift)}`,
    `${verdict.status === "concluded" ? "Rolled out after" : "From"} ${count(verdict.decisions)} outcomes`,
  ];
  if (!verdict.winner) return tile("Winner", "Not known yet", details, "lacking");
  return tile("Winner", shortened(arm, 16), details, "good");
}

function metricTiles({ report: { metrics } }) {
  return Object.entries(metrics).map(([name, { mean, at_least: low, at_most: high }]) =>
    tile(`Mean ${shortened(name, 24)}`, number(mean), [
      low !== null && `Limit: at least ${number(low)}`,
      high !== null && `Limit: at most ${number(high)}`,
    ]),
  );
}

function warningsOf({ problem, report }) {
  // The problem's warnings include the report's, and `feedback_late` says what `late_outcomes` would.
  const isLateNow = problem.warnings.some(({ code }) => code === "feedback_late");
  const notes = report.notes.filter(({ code }) => WARNING_NOTES.has(code) && !(isLateNow && code === "late_outcomes"));
  return [...problem.warnings, ...notes];
}

export function renderSummary(view) {
  const { report } = view;
  render(byId("settings"), tags(view).map((tag) => html("span", { class: "tag" }, tag)));
  render(byId("warnings"), warningsOf(view).map(({ detail }) => html("p", { class: "notice" }, detail)));
  const comparisons = view.job.declaredBy ? [] : [gainTile, regretTile];
  const tiles = [verdictTile, decisionsTile, outcomeTile, metricTiles, ...comparisons, switchesTile];
  render(byId("tiles"), tiles.flatMap((each) => each(view)));
  const notes = report.notes.filter(({ code }) => !WARNING_NOTES.has(code));
  const box = document.querySelector("[data-with]:not([hidden]) .notes");
  render(box, notes.map(({ detail }) => html("p", {}, detail)));
}
