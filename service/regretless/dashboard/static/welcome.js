// The first commands to run, addressed to this very service.

import { key } from "./api.js";
import { byId, html, render } from "./dom.js";

function curl(method, path, body) {
  const headers = ["-H 'Content-Type: application/json'"];
  if (key.get()) headers.push('-H "Authorization: Bearer $KEY"');
  const address = new URL(path, location);
  return [`curl -X ${method} ${address}`, ...headers, `-d '${JSON.stringify(body)}'`].join(" \\\n  ");
}

export function renderWelcome() {
  const decision = { problem: "router", decision_id: "first" };
  const steps = [
    ["Declare a problem and its arms", curl("PUT", "problems/router", { arms: ["small", "large"] })],
    ["Ask which arm to use", curl("POST", "select", decision)],
    ["Say how it went", curl("POST", "feedback", { ...decision, loss: 0.2 })],
  ];
  render(
    byId("first-commands"),
    steps.map(([purpose, command]) => html("li", {}, html("h2", {}, purpose), html("pre", {}, command))),
  );
}
