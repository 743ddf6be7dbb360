// What differs between the kinds of problem: their words, and the settings that declare them.

const PLAIN = { shares: "Traffic share", round: "decision", even: "an even split", asks: ["metric"] };

const DIFFERENCES = {
  bandit: { tag: "Bandit", purpose: "Choose one arm, and see its outcome" },
  full: {
    tag: "Full feedback",
    purpose: "Choose one arm, and see every arm's outcome",
    settings: { feedback: "full" },
    round: "round",
  },
  slate: {
    tag: "Slate",
    purpose: "Show the best few of many",
    asks: ["metric", "choose"],
    shares: "Share of the slate's places",
    round: "slate",
    even: "a random slate",
  },
  duel: {
    tag: "Duel",
    purpose: "Compare two arms by preference",
    settings: { feedback: "duel" },
    asks: [],
    shares: "Share of the duels' sides",
    round: "duel",
    even: "a random arm",
  },
  graph: {
    tag: "Graph",
    purpose: "One outcome reveals others",
    settings: { feedback: "graph" },
    armSetting: { name: "reveals", hint: "Reveals: a, b", read: (part) => part },
  },
  linear: {
    tag: "Linear",
    purpose: "Tune over a grid of parameters",
    settings: { algorithm: "linear" },
    armSetting: { name: "features", hint: "Features: 0.1, 32", read: Number },
  },
  switching: { tag: "Switching cost", purpose: "Changing arm is costly", asks: ["metric", "switching_cost"] },
  contextual: {
    tag: "Contextual",
    purpose: "The best arm depends on the request",
    settings: { algorithm: "contextual" },
  },
  blend: {
    tag: "Blend",
    purpose: "Blend forecasts",
    settings: { feedback: "blend" },
    asks: [],
    shares: "Weight in the blend",
    round: "forecast",
    even: "the plain mean",
  },
};

export const JOBS = Object.fromEntries(
  Object.entries(DIFFERENCES).map(([name, job]) => [name, { name, ...PLAIN, ...job }]),
);

export const algorithmOf = (problem) => problem.algorithm.name ?? problem.algorithm;

export function jobOf(problem) {
  if (problem.choose) return JOBS.slate;
  if (problem.switching_cost) return JOBS.switching;
  return JOBS[algorithmOf(problem)] ?? JOBS[problem.feedback];
}

/** An arm's settings from what was typed for the job's `armSetting`: a list with commas. */
export function armSettings(job, text) {
  const parts = text.split(",").map((part) => part.trim()).filter(Boolean);
  return job.armSetting && parts.length ? { [job.armSetting.name]: parts.map(job.armSetting.read) } : {};
}
