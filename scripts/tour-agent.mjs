// The agent of scripts/tour. It speaks ACP and follows a script: no model, no account, no network.

import { existsSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";

const sessionId = "tour";
const WORD_MS = 50;
let onPermission;

const send = (frame) => console.log(JSON.stringify({ jsonrpc: "2.0", ...frame }));
const update = (sessionUpdate, fields) =>
  send({ method: "session/update", params: { sessionId, update: { sessionUpdate, ...fields } } });

async function say(sentence) {
  for (const text of sentence.split(/(?<= )/)) {
    update("agent_message_chunk", { content: { type: "text", text } });
    await delay(WORD_MS);
  }
}

/** Two files tell the tour when to kill the daemon, and the agent that it has. */
async function talk() {
  await say(`I am scripted agent ${process.pid}, and in the middle of this sentence `);
  writeFileSync("halfway", "");
  while (!existsSync("killed")) await delay(WORD_MS);
  await say(`the daemon was killed. I am still agent ${process.pid}, and no word is missing.`);
}

async function askToWrite() {
  const command = "touch approved.txt";
  const toolCall = { toolCallId: "touch", title: command, kind: "execute", rawInput: { command } };
  const options = [
    { optionId: "yes", kind: "allow_once", name: "Allow" },
    { optionId: "no", kind: "reject_once", name: "Deny" },
  ];
  update("tool_call", toolCall);
  send({ id: 0, method: "session/request_permission", params: { sessionId, toolCall, options } });
  const reply = await new Promise((resolve) => (onPermission = resolve));

  const allowed = reply?.outcome.optionId === "yes";
  if (allowed) writeFileSync("approved.txt", "");
  update("tool_call_update", { toolCallId: "touch", status: allowed ? "completed" : "failed" });
  await say(allowed ? "Your approval reached me, so I made the file." : "I left it alone.");
}

const methods = {
  initialize: () => ({ protocolVersion: 1, agentCapabilities: {} }),
  "session/new": () => ({ sessionId }),
  async "session/prompt"({ prompt }) {
    await (prompt[0].text.includes("file") ? askToWrite() : talk());
    return { stopReason: "end_turn" };
  },
};

createInterface({ input: process.stdin })
  .on("line", async (line) => {
    const { id, method, params, result } = JSON.parse(line);
    if (method === undefined) onPermission(result);
    else if (method in methods) send({ id, result: await methods[method](params) });
    else if (id !== undefined) send({ id, error: { code: -32601, message: "Method not found" } });
  })
  .on("close", () => process.exit(0));
