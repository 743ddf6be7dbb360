// The table of recent decisions.

import { byId, html, renderTable } from "./dom.js";
import { NONE, capitalised, moment, number, percent, shortened, some } from "./format.js";

const clipped = (text) => html("span", { class: "clipped", title: text }, text ?? NONE);

function pairs(values) {
  const show = (value) => (typeof value === "number" ? number(value) : value);
  const entries = Object.entries(values ?? {});
  return some(entries.map(([name, value]) => `${shortened(name, 20)} ${show(value)}`)) || NONE;
}

function chosen({ arm, choices }, job) {
  const arms = choices?.map((choice) => choice.arm) ?? [];
  return job.name === "duel" ? arms.join(" vs ") : some(arms, 5) || arm;
}

function outcomeColumns({ problem, job }) {
  if (job.name === "duel") {
    return [{ title: "Winner", cell: ({ winner, tie }) => clipped(tie ? "Tie" : winner) }];
  }
  if (job.name === "blend") {
    return [
      { title: "Predictions", style: "wide", cell: ({ predictions }) => clipped(pairs(predictions)) },
      { title: "Actual", style: "number", cell: ({ actual }) => number(actual) },
    ];
  }
  const { metric } = problem;
  if (!["full", "slate", "graph"].includes(job.name)) {
    return [{ title: capitalised(metric), style: "number", cell: (each) => number(each[metric]) }];
  }
  const field = metric === "loss" ? "losses" : "rewards";
  return [{ title: capitalised(field), style: "wide", cell: (each) => clipped(pairs(each[field])) }];
}

export function renderDecisions(view) {
  const { decisions, job } = view;
  const has = (field) => decisions.some((each) => each[field]);
  const columns = [
    { title: "Time", style: "muted", cell: ({ time }) => moment(time) },
    { title: "Decision", style: "id optional", cell: (each) => clipped(each.decision_id) },
    has("segment") && { title: "Segment", cell: ({ segment }) => clipped(segment) },
    has("context") && { title: "Context", style: "wide", cell: ({ context }) => clipped(pairs(context)) },
    has("arm") && job.name !== "blend" && { title: "Chosen", cell: (each) => clipped(chosen(each, job)) },
    has("probability") && !has("choices") && job.name !== "blend" && {
      title: "Probability",
      style: "number optional",
      cell: ({ probability }) => percent(probability),
    },
    ...outcomeColumns(view),
    { title: "Status", cell: ({ status }) => html("span", { class: `tag ${status}` }, status) },
  ];
  renderTable(byId("decisions"), columns, decisions, "No decisions in this range. POST /select makes one.");
}
