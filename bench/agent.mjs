// A synthetic ACP agent. Its prompt is a number, and it answers with that many small chunks, each
// in a write of its own.

import { once } from "node:events";
import { readLines } from "../tests/support/lines.mjs";
import { chunkText } from "./chunks.mjs";

const sessionId = "bench";
const send = (frame) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`);

const methods = {
  initialize: () => ({ protocolVersion: 1, agentCapabilities: {} }),
  "session/new": () => ({ sessionId }),
  async "session/prompt"({ prompt }) {
    for (let n = 0; n < Number(prompt[0].text); n++) {
      const content = { type: "text", text: chunkText(n) };
      const update = { sessionUpdate: "agent_message_chunk", content };
      const flushed = send({ method: "session/update", params: { sessionId, update } });
      if (!flushed) await once(process.stdout, "drain");
    }
    return { stopReason: "end_turn" };
  },
};

readLines(process.stdin, async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  if (method in methods) send({ id, result: await methods[method](params) });
  else send({ id, error: { code: -32601, message: "Method not found" } });
});
