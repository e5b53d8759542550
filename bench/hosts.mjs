// The programs that relay a turn. Each starts in the scratch folder `root` with one session and one
// subscriber, and gives:
//   pids          its own processes, the main one first, without the agent or the model
//   relay(count)  runs a turn of `count` chunks, and gives the text that the subscriber saw
//   stop()

import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { readLines } from "../tests/support/lines.mjs";
import { ModelServer } from "../tests/support/model/server.mjs";
import { CODEX, installAgent } from "../tests/support/real-agents.mjs";
import { eventually, Feed } from "../tests/support/wait.mjs";
import { Berth } from "./berth.mjs";
import { chunksOf } from "./chunks.mjs";
import { benchProgram } from "./measure.mjs";
import { Peer } from "./peer.mjs";

const promptOf = (count) => [{ type: "text", text: String(count) }];

export async function berth(root) {
  const host = new Berth(root);
  const sessions = await host.create(1);
  const client = await host.connect();
  let text = "";
  client.onDelta((delta) => (text += delta));
  await client.call("event/subscribe");
  return {
    pids: [host.daemon(), ...host.keepers()],
    relay: (count) => client.turns(sessions, String(count)).then(() => text),
    stop: () => host.stopDaemon(),
  };
}

export function floor(root) {
  // A shell gives them a pipe, as a host would; Node would give them a socket.
  const script = `exec "$0" relay "$1" < <(exec "$2")`;
  const args = [benchProgram("floor"), join(root, "floor.db"), benchProgram("agent")];
  const child = spawn("bash", ["-c", script, ...args], { env: {} });
  const lines = new Feed();
  readLines(child.stdout, (line) => lines.push(line));
  return {
    pids: [child.pid],
    async relay(count) {
      const params = { prompt: promptOf(count) };
      child.stdin.write(`${JSON.stringify({ id: 1, method: "session/prompt", params })}\n`);
      await lines.find("the turn's end", (line) => line === "end");
      return lines.items.slice(0, -1).join("");
    },
    stop: () => child.stdin.end(),
  };
}

export async function sandboxAgent(root) {
  const path = `node_modules/@sandbox-agent/cli-linux-${process.arch}/bin/sandbox-agent`;
  const program = fileURLToPath(new URL(path, import.meta.url));
  fs.chmodSync(program, 0o755);
  fs.symlinkSync(benchProgram("agent"), join(root, "pi-acp"));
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
      await call("session/prompt", { sessionId, prompt: promptOf(count) });
      await frames.find("the turn's end", (frame) => frame.id === "session/prompt");
      return text;
    },
    stop() {
      stream.destroy();
      server.kill();
    },
  };
}

/** Starts a thread on a `codex app-server`. Gives a function that runs a turn there. */
export async function startThread(peer, cwd) {
  await peer.call("initialize", { clientInfo: { name: "bench", version: "1" } });
  peer.send({ method: "initialized" });
  const { thread } = await peer.call("thread/start", { cwd });
  return (input) =>
    Promise.all([
      peer.next("the turn's end", ({ method }) => method === "turn/completed"),
      peer.call("turn/start", { threadId: thread.id, input }),
    ]);
}

/** A repository of its own keeps an agent from reading this one's instructions. */
export function makeWorkFolder(root) {
  fs.mkdirSync(join(root, "work/.git"), { recursive: true });
  return join(root, "work");
}

/** It hosts no other agent, so the chunks come from the scripted model server. */
export async function codex(root) {
  const model = await ModelServer.start({});
  const env = installAgent(CODEX, { home: root, url: model.url, key: "dummy-key" });
  const cwd = makeWorkFolder(root);
  const child = spawn("codex", ["app-server"], { cwd, env, stdio: ["pipe", "pipe", "ignore"] });
  const peer = new Peer(child.stdout, child.stdin);
  let text = "";
  peer.onFrame = ({ method, params }) => {
    if (method === "item/agentMessage/delta") text += params.delta;
  };
  const turn = await startThread(peer, cwd);
  return {
    pids: [child.pid],
    relay(count) {
      model.on(String(count), [{ type: "text", chunks: chunksOf(count) }]);
      return turn(promptOf(count)).then(() => text);
    },
    stop() {
      child.stdin.end();
      return model.close();
    },
  };
}
