// The dialog that creates a problem.

import { declare, getProblem } from "./api.js";
import { attempt, byId, html, onSubmit, render, say } from "./dom.js";
import { capitalised } from "./format.js";
import { JOBS, armHint, armSettings } from "./jobs.js";
import { linkTo } from "./problem_list.js";

const dialog = byId("create");
const form = dialog.querySelector("form");
const fields = form.elements;
const alert = form.querySelector("[role=alert]");

function askedFields() {
  const { hasMetric, setting, rewardsNeedDeadline } = JOBS[fields.job.value];
  const needsDeadline = hasMetric && rewardsNeedDeadline && fields.metric.value === "reward";
  return [hasMetric && "metric", setting, needsDeadline && "seconds"].filter(Boolean);
}

function settingField({ setting, settingLabel }) {
  const input = html("input", { name: setting, type: "number", min: 0, step: "any", value: 2, required: true });
  return html("label", { "data-for": setting }, `${settingLabel || setting} `, input);
}

function fitToJob() {
  const asked = askedFields();
  for (const label of form.querySelectorAll("[data-for]")) {
    label.hidden = label.control.disabled = !asked.includes(label.dataset.for);
  }
  const job = JOBS[fields.job.value];
  const hint = armHint(job);
  const ofArms = hint ? `Arms, one a line, as: name | ${hint.toLowerCase()}` : "Arms, one a line";
  fields.arms.labels[0].firstChild.data = job.declaredBy ? `${capitalised(job.declaredBy)}, as JSON` : ofArms;
  fields.arms.placeholder = job.declaredBy ? '{"timeout": {"low": 0.1, "high": 30, "log": true}}' : "small\nlarge";
}

function arms(job) {
  const lines = fields.arms.value.split("\n").map((line) => line.trim()).filter(Boolean);
  if (!armHint(job)) return lines;
  const label = new RegExp(`^\\s*${job.armSetting}:`, "i");
  return Object.fromEntries(
    lines.map((line) => {
      const [name, ...rest] = line.split("|");
      return [name.trim(), armSettings(job, rest.join("|").replace(label, ""))];
    }),
  );
}

function parsed(field, what) {
  try {
    return JSON.parse(field.value.trim() || "{}");
  } catch (error) {
    throw new Error(`${what} are not JSON. ${error.message}`);
  }
}

function declaration() {
  const job = JOBS[fields.job.value];
  const { declaredBy } = job;
  const subject = declaredBy ? { [declaredBy]: parsed(fields.arms, capitalised(declaredBy)) } : { arms: arms(job) };
  const settings = { ...subject, ...job.settings };
  for (const name of askedFields()) {
    const { value, valueAsNumber, type } = fields[name];
    if (name === "seconds") settings.deadline = value ? { seconds: valueAsNumber, default: 0 } : "never";
    else settings[name] = type === "number" ? valueAsNumber : value;
  }
  return { ...settings, ...parsed(fields.other, "Other settings") };
}

async function create() {
  const name = fields.problem.value.trim();
  // PUT would change the settings of a problem that is already there.
  const existing = await getProblem(name).catch((error) => {
    if (error.status !== 404) throw error;
  });
  if (existing) throw new Error(`There is already a problem named ${name}.`);
  await declare(name, declaration());
  dialog.close();
  form.reset();
  location.hash = linkTo(name);
}

export function setUpCreateForm() {
  render(fields.job, Object.values(JOBS).map((job) => html("option", { value: job.name }, job.purpose)));
  fields.job.labels[0].after(...Object.values(JOBS).filter((job) => job.setting).map(settingField));
  form.addEventListener("change", fitToJob);
  fields.cancel.addEventListener("click", () => dialog.close());
  onSubmit(form, () => attempt(alert, create));
  for (const button of document.querySelectorAll("[data-opens=create]")) {
    button.addEventListener("click", () => {
      say(alert, null);
      fitToJob();
      dialog.showModal();
    });
  }
}
