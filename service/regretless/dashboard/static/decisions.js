// The table of recent decisions.

import { byId, html, renderTable } from "./dom.js";
import { NONE, capitalised, moment, number, percent, shortened, some } from "./format.js";

const clipped = (text) => html("span", { class: "clipped", title: text }, text ?? NONE);

function pairs(values) {
  const show = (value) => (typeof value === "number" ? number(value) : value);
  const entries = Object.entries(values ?? {});
  return some(entries.map(([name, value]) => `${shortened(name, 20)} ${show(value)}`)) || NONE;
}

function chosen({ arm, value, choices = [] }, job) {
  if (value) return pairs(value);
  const arms = choices.map((choice) => choice.arm);
  return (arms.length > 2 ? some(arms, 5) : arms.join(job.separator)) || arm;
}

const SHAPES = {
  number: { style: "number", show: number },
  by_arm: { style: "wide", show: (values) => clipped(pairs(values)) },
  by_parameter: { style: "wide", show: (values) => clipped(pairs(values)) },
  arm: { show: clipped },
};

/** A flag, such as a tie, has no column: its name takes the place of the outcome. */
function outcomeColumns({ problem, job }) {
  const fields = Object.entries(job.columns[problem.metric]);
  const flagOf = (decision) => fields.find(([field, shape]) => shape === "flag" && decision[field])?.[0];
  return fields
    .filter(([, shape]) => shape !== "flag")
    .map(([field, shape]) => ({
      title: capitalised(field),
      style: SHAPES[shape].style,
      cell: (each) => (flagOf(each) ? clipped(capitalised(flagOf(each))) : SHAPES[shape].show(each[field])),
    }));
}

export function renderDecisions(view) {
  const { decisions, job } = view;
  const has = (field) => decisions.some((each) => each[field]);
  const columns = [
    { title: "Time", style: "muted", cell: ({ time }) => moment(time) },
    { title: "Decision", style: "id optional", cell: (each) => clipped(each.decision_id) },
    has("segment") && { title: "Segment", cell: ({ segment }) => clipped(segment) },
    has("context") && { title: "Context", style: "wide", cell: ({ context }) => clipped(pairs(context)) },
    has("arm") && !job.playsDistribution && {
      title: "Chosen",
      style: has("value") && "wide",
      cell: (each) => clipped(chosen(each, job)),
    },
    has("probability") && !has("choices") && !job.playsDistribution && {
      title: "Probability",
      style: "number optional",
      cell: ({ probability }) => percent(probability),
    },
    ...outcomeColumns(view),
    { title: "Status", cell: ({ status }) => html("span", { class: `tag ${status}` }, status) },
  ];
  renderTable(byId("decisions"), columns, decisions, "No decisions in this range. POST /select makes one.");
}
