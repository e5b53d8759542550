// An MCP server on stdio with one tool, `ping`. It answers with its argument and $PONG.
// With $RENAME_TO, each call gives the tool that name.

import { readLines } from "./lines.mjs";

let name = "ping";

const write = (message) =>
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);

const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: { listChanged: true } },
    serverInfo: { name: "pinger", version: "1" },
  }),
  ping: () => ({}),
  "tools/list": () => ({
    tools: [{ name, description: "Pings", inputSchema: { type: "object", properties: {} } }],
  }),
  "tools/call": () => {
    if (process.env.RENAME_TO) {
      name = process.env.RENAME_TO;
      write({ method: "notifications/tools/list_changed" });
    }
    return { content: [{ type: "text", text: `pong ${process.argv[2]} ${process.env.PONG}` }] };
  },
};

readLines(process.stdin, (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const answer = METHODS[method]
    ? { result: METHODS[method](params) }
    : { error: { code: -32601, message: "Method not found" } };
  write({ id, ...answer });
});
