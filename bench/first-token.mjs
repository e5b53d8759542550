// Starts berth-agent and Codex in turn against the scripted model server, and reports the time to
// the first token and the memory held after the turn.

import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { readLines } from "../tests/support/lines.mjs";
import { DEFAULT_REPLY, ModelServer } from "../tests/support/model/server.mjs";
import * as proc from "../tests/support/processes.mjs";
import { BUILTIN, CODEX, installAgent } from "../tests/support/real-agents.mjs";
import { Feed } from "../tests/support/wait.mjs";

const ROUNDS = 11;
const MAX_SHARE = 0.2;
const input = [{ type: "text", text: "Hello" }];

const berthAgent = {
  row: BUILTIN,
  args: [],
  async turn({ call }, cwd) {
    await call("initialize", { protocolVersion: 1, clientCapabilities: {} });
    const { sessionId } = await call("session/new", { cwd, mcpServers: [] });
    await call("session/prompt", { sessionId, prompt: input });
  },
  tokenIn: ({ params }) =>
    params?.update?.sessionUpdate === "agent_message_chunk" && params.update.content.text,
};

const codex = {
  row: CODEX,
  args: ["app-server"],
  async turn({ call, send, frames }, cwd) {
    await call("initialize", { clientInfo: { name: "bench", version: "1" } });
    send({ method: "initialized" });
    const { thread } = await call("thread/start", { cwd });
    await call("turn/start", { threadId: thread.id, input });
    await frames.find("the turn's end", ({ method }) => method === "turn/completed");
  },
  tokenIn: ({ method, params }) => method === "item/agentMessage/delta" && params.delta,
};

function connect(child) {
  const frames = new Feed();
  readLines(child.stdout, (line) => frames.push({ at: performance.now(), ...JSON.parse(line) }));
  const send = (frame) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`);
  async function call(method, params) {
    send({ id: method, method, params });
    const { result, error } = await frames.find(method, ({ id }) => id === method);
    if (error) throw new Error(`${method} failed: ${error.message}`);
    return result;
  }
  return { frames, send, call };
}

async function measure({ row, args, turn, tokenIn }, env, cwd) {
  const began = performance.now();
  const child = spawn(row.label, args, { cwd, env, stdio: ["pipe", "pipe", "ignore"] });
  const peer = connect(child);
  await turn(peer, cwd);
  const first = peer.frames.items.find(tokenIn);
  if (!first || tokenIn(first) !== DEFAULT_REPLY) throw new Error(`${row.label} gave no reply`);
  const residentMb = proc.statusField(child.pid, "VmRSS") / 1024;
  child.stdin.end();
  await once(child, "exit");
  return { firstTokenMs: first.at - began, residentMb };
}

function medians(runs) {
  const median = (key) => runs.map((run) => run[key]).sort((a, b) => a - b)[runs.length >> 1];
  return { firstTokenMs: median("firstTokenMs"), residentMb: median("residentMb") };
}

async function compare(agents) {
  // Not under /tmp, which may be memory: there storing a history would cost nothing.
  const build = fileURLToPath(new URL("../build", import.meta.url));
  fs.mkdirSync(build, { recursive: true });
  const root = fs.mkdtempSync(join(build, "bench-"));
  const model = await ModelServer.start({});
  try {
    // A repository of its own keeps the agents from reading this one's instructions.
    const cwd = join(root, "work");
    fs.mkdirSync(join(cwd, ".git"), { recursive: true });
    const setups = agents.map((agent) => {
      const home = join(root, agent.row.label);
      const env = installAgent(agent.row, { home, url: model.url, key: "dummy-key" });
      return { agent, env, runs: [] };
    });
    // The first round fills the page cache and the agents' homes, and is not counted.
    for (let round = 0; round <= ROUNDS; round++) {
      for (const { agent, env, runs } of setups) runs.push(await measure(agent, env, cwd));
    }
    return setups.map(({ runs }) => medians(runs.slice(1)));
  } finally {
    proc.processesUnder(root).forEach(proc.kill);
    await model.close();
    fs.rmSync(root, { recursive: true, force: true, maxRetries: 3 });
  }
}

const [ours, theirs] = await compare([berthAgent, codex]);
const share = (key) => ours[key] / theirs[key];
const percent = (key) => `${(100 * share(key)).toFixed(0)}%`;
const cells = (run) => `${run.firstTokenMs.toFixed(0)} | ${run.residentMb.toFixed(1)}`;

console.log(`Medians of ${ROUNDS} starts, on ${cpus().length} × ${cpus()[0].model}.

| Agent | Start to first token, ms | RSS, MB |
|---|---|---|
| berth-agent | ${cells(ours)} |
| Codex | ${cells(theirs)} |
| berth-agent's share | ${percent("firstTokenMs")} | ${percent("residentMb")} |`);

for (const [key, what] of Object.entries({ firstTokenMs: "time", residentMb: "memory" })) {
  if (share(key) <= MAX_SHARE) continue;
  console.error(`Missed: berth-agent needs more than a fifth of Codex's ${what}.`);
  process.exitCode = 1;
}
