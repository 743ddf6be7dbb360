// The first commands to run, addressed to this very service.

import { key } from "./api.js";
import { byId, render } from "./dom.js";

function curl(method, path, body) {
  const headers = ["-H 'Content-Type: application/json'"];
  if (key.get()) headers.push('-H "Authorization: Bearer $KEY"');
  const address = new URL(path, location);
  return [`curl -X ${method} ${address}`, ...headers, `-d '${JSON.stringify(body)}'`].join(" \\\n  ");
}

export function renderWelcome() {
  const decision = { problem: "router", decision_id: "first" };
  // One block, because the first command already replaces this page with the problem's.
  const commands = [
    curl("PUT", "problems/router", { arms: ["small", "large"] }),
    curl("POST", "select", decision),
    curl("POST", "feedback", { ...decision, loss: 0.2 }),
  ];
  render(byId("first-commands"), commands.join("\n\n"));
}
