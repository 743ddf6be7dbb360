// Colours come from theme.css, so that charts follow light and dark.

const SLOTS = [1, 2, 3, 4, 5, 6, 7, 8];
let assigned = new Map();

/** From each charted arm to the name of its colour. An arm keeps its own while it stays charted. */
export function assignColours(arms) {
  const named = arms.filter((arm) => arm !== null);
  const taken = new Set(named.map((arm) => assigned.get(arm)));
  const free = SLOTS.map((slot) => `series-${slot}`).filter((colour) => !taken.has(colour));
  assigned = new Map(named.map((arm) => [arm, assigned.get(arm) ?? free.shift()]));
  return assigned;
}

export const colourOf = (colours, arm) => colours.get(arm) ?? "series-rest";

export const themed = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
