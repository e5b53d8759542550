// The hosts that are measured. Each starts in the scratch folder `root` with one session on the
// synthetic agent and one subscriber, and gives:
//   pids          the host's own processes, without the agent
//   relay(count)  runs a turn of `count` chunks, and gives the text that the subscriber saw
//   stop()

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { get } from "node:http";
import { connect } from "node:net";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { readLines } from "../tests/support/lines.mjs";
import { commandLine, processesUnder } from "../tests/support/processes.mjs";
import { eventually, Feed } from "../tests/support/wait.mjs";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const AGENT = [process.execPath, here("agent.mjs")];
const BIN = resolve(process.env.BERTH_BIN ?? here("../build/release/bin"));

export async function berth(root) {
  const config = `[agents.bench]\nprotocol = "acp"\ncommand = ${JSON.stringify(AGENT)}\n`;
  fs.writeFileSync(join(root, "config.toml"), config);
  const options = { cwd: root, env: { BERTH_HOME: root, HOME: root } };
  const cli = (...args) => execFileSync(join(BIN, "berth"), args, options);
  cli("new", "bench");

  const socket = connect(join(root, "berthd.sock"));
  const frames = new Feed();
  let text = "";
  readLines(socket, (line) => {
    const frame = JSON.parse(line);
    if (frame.params?.event.type === "item.delta") text += frame.params.event.data.text;
    else frames.push(frame);
  });
  const call = (method, params) => {
    socket.write(`${JSON.stringify({ jsonrpc: "2.0", id: method, method, params })}\n`);
    return frames.find(method, (frame) => frame.id === method);
  };
  await call("event/subscribe", { session: 1 });

  return {
    pids: processesUnder(root).filter((pid) => /^\S*berth(d|-keeper) /.test(commandLine(pid))),
    async relay(count) {
      await call("message/send", { session: 1, text: String(count) });
      await frames.find("the turn's end", (frame) => frame.params?.event.type === "turn.ended");
      return text;
    },
    stop() {
      socket.destroy();
      cli("close", "1");
      cli("daemon", "stop");
    },
  };
}

export async function sandboxAgent(root) {
  const program = here(`node_modules/@sandbox-agent/cli-linux-${process.arch}/bin/sandbox-agent`);
  fs.chmodSync(program, 0o755);
  const launcher = `#!/bin/sh\nexec ${AGENT.map((word) => `'${word}'`).join(" ")}\n`;
  fs.writeFileSync(join(root, "pi-acp"), launcher, { mode: 0o755 });
  // The network namespace is ours alone, so any port is free.
  const port = "2468";
  const env = { HOME: root, PATH: `${root}:/usr/bin:/bin`, SANDBOX_AGENT_REQUIRE_PREINSTALL: "1" };
  const args = ["server", "-p", port, "--no-telemetry", "-n"];
  const server = spawn(program, args, { cwd: root, env, stdio: "ignore" });

  const url = `http://127.0.0.1:${port}/v1/acp/bench`;
  const call = async (method, params) => {
    const response = await fetch(`${url}?agent=pi`, {
      method: "POST",
      headers: { "content-type": "application/json", connection: "close" },
      body: JSON.stringify({ jsonrpc: "2.0", id: method, method, params }),
    });
    if (!response.ok) throw new Error(`sandbox-agent refused ${method}: ${await response.text()}`);
    return (await response.json()).result;
  };
  await eventually("sandbox-agent", () => fetch(`http://127.0.0.1:${port}/`).catch(() => null));
  await call("initialize", { protocolVersion: 1, clientCapabilities: {} });
  const { sessionId } = await call("session/new", { cwd: root, mcpServers: [] });

  const [stream] = await once(get(url, { headers: { accept: "text/event-stream" } }), "response");
  const frames = new Feed();
  let text = "";
  readLines(stream, (line) => {
    if (!line.startsWith("data:")) return;
    const frame = JSON.parse(line.slice("data:".length));
    if (frame.method === "session/update") text += frame.params.update.content.text;
    else frames.push(frame);
  });

  return {
    pids: [server.pid],
    async relay(count) {
      await call("session/prompt", { sessionId, prompt: [{ type: "text", text: String(count) }] });
      await frames.find("the turn's end", (frame) => frame.id === "session/prompt");
      return text;
    },
    stop() {
      stream.destroy();
      server.kill();
    },
  };
}
