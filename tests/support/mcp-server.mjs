// An MCP server on stdio with one tool, `ping`. It answers with its argument and $PONG.

import { readLines } from "./lines.mjs";

const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "pinger", version: "1" },
  }),
  ping: () => ({}),
  "tools/list": () => ({
    tools: [
      { name: "ping", description: "Pings", inputSchema: { type: "object", properties: {} } },
    ],
  }),
  "tools/call": () => ({
    content: [{ type: "text", text: `pong ${process.argv[2]} ${process.env.PONG}` }],
  }),
};

readLines(process.stdin, (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const answer = METHODS[method]
    ? { result: METHODS[method](params) }
    : { error: { code: -32601, message: "Method not found" } };
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, ...answer })}\n`);
});
