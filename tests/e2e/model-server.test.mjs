// The scripted model server refuses what the real services do, or the agents' tests would prove less.

import assert from "node:assert/strict";
import { test } from "node:test";
import { ModelServer } from "../support/model/server.mjs";

const user = (content) => ({ role: "user", content });
const assistant = (content) => ({ role: "assistant", content });

const WIRES = {
  "/v1/chat/completions": {
    call: (id, name = "shell") => ({
      role: "assistant",
      tool_calls: [{ id, type: "function", function: { name, arguments: "{}" } }],
    }),
    result: (id) => ({ role: "tool", tool_call_id: id, content: "ok" }),
    flawed: [[[assistant(null)], /needs content/]],
  },
  "/v1/messages": {
    call: (id, name = "shell") => assistant([{ type: "tool_use", id, name, input: {} }]),
    result: (id) => user([{ type: "tool_result", tool_use_id: id, content: "ok" }]),
    flawed: [
      [[assistant([]), user("Go")], /must have content/],
      [[user([{ type: "text", text: " " }])], /blank/],
      [[assistant([{ type: "thinking", thinking: "Hm" }]), user("Go")], /not signed/],
      [[user(Array(5).fill({ type: "text", text: "Go", cache_control: {} }))], /5 cache marks/],
    ],
  },
};

for (const [path, { call, result, flawed }] of Object.entries(WIRES)) {
  test(`the model server refuses invalid histories (${path})`, async (t) => {
    const server = await ModelServer.start({});
    t.after(() => server.close());
    const post = async (messages) => {
      const body = JSON.stringify({ messages: [user("Hi"), ...messages] });
      const response = await fetch(server.url + path, { method: "POST", body });
      return `${response.status} ${await response.text()}`;
    };

    assert.match(await post([call("a"), result("a"), user("Go")]), /^200/);
    for (const [messages, reason] of [
      [[call("a")], /no result/],
      [[call("a"), user("Go"), result("a")], /no result/],
      [[call("a"), result("a"), result("a")], /two results/],
      [[result("a")], /answers no tool call/],
      [[call("a"), result("a"), call("a"), result("a")], /two tool calls/],
      [[call("a", "no.dots"), result("a")], /tool name/],
      ...flawed,
    ]) {
      assert.match(await post(messages), new RegExp(`^400 .*${reason.source}`));
    }
  });
}
