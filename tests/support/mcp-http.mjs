// The official SDK's MCP server over HTTP, on loopback, with one tool: `ping`.

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import http from "node:http";

/** Runs `body(url)`. The tool answers with the request's X-Pong header. */
export async function withMcpOverHttp(body) {
  const transports = new Map();
  async function open() {
    const server = new McpServer({ name: "pinger", version: "1" });
    server.registerTool("ping", { description: "Pings" }, ({ requestInfo }) => ({
      content: [{ type: "text", text: `pong ${requestInfo.headers["x-pong"]}` }],
    }));
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => transports.set(id, transport),
    });
    await server.connect(transport);
    return transport;
  }
  const listener = http.createServer(async (request, response) => {
    if (request.url !== "/mcp") return void response.writeHead(404).end();
    const transport = transports.get(request.headers["mcp-session-id"]) ?? (await open());
    await transport.handleRequest(request, response);
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  try {
    await body(`http://127.0.0.1:${listener.address().port}/mcp`);
  } finally {
    listener.closeAllConnections();
    listener.close();
  }
}
