// Numbers and times for people.

export const NONE = "–";
const DAY_SECONDS = 86_400;

const formatter = (options) => new Intl.NumberFormat(undefined, options).format;
const whole = formatter({ maximumFractionDigits: 0 });
const threeDigits = formatter({ maximumSignificantDigits: 3 });
const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
const scientific = formatter({ notation: "scientific", maximumSignificantDigits: 3 });
const percentage = formatter({ style: "percent", minimumFractionDigits: 1 });

export const count = whole;

export function number(value) {
  if (value === null || value === undefined) return NONE;
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (size < 1e-4 || size >= 1e15) return scientific(value);
  if (size >= 1e5) return compact(value);
  return size >= 100 ? whole(value) : threeDigits(value);
}

export const signed = (value) => (value > 0 ? "+" : "") + number(value);
export const interval = ([low, high]) => `${number(low)} to ${number(high)}`;
export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

export function percent(share) {
  if (share === null || share === undefined) return NONE;
  return share > 0 && share < 0.0005 ? `<${percentage(0.001)}` : percentage(share);
}

export function shortened(text, most = 40) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}

/** The first few of a list, and how many more there are. */
export function some(texts, most = 3) {
  const more = texts.length > most ? ` and ${texts.length - most} more` : "";
  return texts.slice(0, most).join(", ") + more;
}

const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const day = { month: "short", day: "numeric" };

export const moment = (time) =>
  new Date(time).toLocaleString(undefined, { ...day, ...clock, second: "2-digit" });

/** Labels as precise as the history's step. Days are UTC days, as the service counts them. */
export function stepLabels({ times, step_seconds: step }) {
  const span = step * times.length;
  let options = { ...clock, ...(step < 60 && { second: "2-digit" }), ...(span > DAY_SECONDS && day) };
  if (step >= DAY_SECONDS) options = { ...day, year: "numeric", timeZone: "UTC" };
  const { format } = new Intl.DateTimeFormat(undefined, options);
  return times.map((time) => format(new Date(time)));
}
