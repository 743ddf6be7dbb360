// Calls to the service. Paths are relative, so that the page works behind a prefix.

const KEY_ITEM = `regretless key ${location.pathname}`;
const PATIENCE_MS = 30_000;

export const key = {
  get: () => sessionStorage.getItem(KEY_ITEM),
  set: (value) => sessionStorage.setItem(KEY_ITEM, value),
  forget: () => sessionStorage.removeItem(KEY_ITEM),
};

export class ApiError extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

async function call(method, path, { query = {}, body } = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  const headers = key.get() ? { Authorization: `Bearer ${key.get()}` } : {};
  if (body) headers["Content-Type"] = "application/json";
  let response;
  try {
    response = await fetch(`${path}?${given}`, {
      method,
      headers,
      body: body && JSON.stringify(body),
      cache: "no-store",
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
  } catch {
    throw new ApiError(0, "The service cannot be reached.");
  }
  if (response.ok) return response;
  // A proxy's error page is not JSON.
  const refusal = await response.json().catch(() => ({}));
  throw new ApiError(response.status, refusal.detail ?? `The request failed with ${response.status}.`);
}

const read = async (path, query) => (await call("GET", path, { query })).json();
const pathOf = (name) => `problems/${encodeURIComponent(name)}`;

export async function listProblems() {
  const problems = [];
  let after = null;
  do {
    const page = await read("problems", { limit: 1000, after });
    problems.push(...page.problems);
    after = page.next;
  } while (after);
  return problems;
}

export const getProblem = (name, segment) => read(pathOf(name), { segment });
export const getReport = (name, query) => read(`${pathOf(name)}/report`, query);
export const someSegments = async (name) => (await read(`${pathOf(name)}/segments`)).segments;
export const declare = (name, body) => call("PUT", pathOf(name), { body });
export const amend = (name, body) => call("PATCH", pathOf(name), { body });

export async function recentDecisions(name, filters) {
  const query = { ...filters, order: "newest", limit: 20 };
  const lines = await (await call("GET", `${pathOf(name)}/decisions`, { query })).text();
  return lines.split("\n").filter(Boolean).map((line) => JSON.parse(line));
}
