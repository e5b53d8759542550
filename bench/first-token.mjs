// Starts berth-agent and Codex in turn against the scripted model server, and measures the time to
// the first token and the memory held after the turn.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { DEFAULT_REPLY, ModelServer } from "../tests/support/model/server.mjs";
import { BUILTIN, CODEX, installAgent } from "../tests/support/real-agents.mjs";
import { makeWorkFolder, startThread } from "./hosts.mjs";
import { inScratch, median, now, repeat, resident } from "./measure.mjs";
import { Peer } from "./peer.mjs";

const ROUNDS = 11;
const input = [{ type: "text", text: "Hello" }];

const berthAgent = {
  row: BUILTIN,
  args: [],
  async turn(peer, cwd) {
    await peer.call("initialize", { protocolVersion: 1, clientCapabilities: {} });
    const { sessionId } = await peer.call("session/new", { cwd, mcpServers: [] });
    await peer.call("session/prompt", { sessionId, prompt: input });
  },
  tokenIn: ({ params }) =>
    params?.update?.sessionUpdate === "agent_message_chunk" && params.update.content.text,
};

const codex = {
  row: CODEX,
  args: ["app-server"],
  turn: (peer, cwd) => startThread(peer, cwd).then((turn) => turn(input)),
  tokenIn: ({ method, params }) => method === "item/agentMessage/delta" && params.delta,
};

async function measure({ row, args, turn, tokenIn, env }, cwd) {
  const began = now();
  const child = spawn(row.label, args, { cwd, env, stdio: ["pipe", "pipe", "ignore"] });
  const peer = new Peer(child.stdout, child.stdin);
  let time;
  peer.onFrame = (frame) => tokenIn(frame) === DEFAULT_REPLY && (time ??= now() - began);
  await turn(peer, cwd);
  if (time === undefined) throw new Error(`${row.label} gave no reply`);
  const memory = resident(child.pid) / 1024;
  child.stdin.end();
  await once(child, "exit");
  return { time, memory };
}

export const firstToken = (report) =>
  inScratch(async (root) => {
    const model = await ModelServer.start({});
    const cwd = makeWorkFolder(root);
    const agents = [berthAgent, codex].map((agent) => {
      const home = join(root, agent.row.label);
      return { ...agent, env: installAgent(agent.row, { home, url: model.url, key: "dummy-key" }) };
    });
    const round = () => repeat(agents.length, (side) => measure(agents[side], cwd));
    // The first fills the page cache and the agents' homes, and is not counted.
    const [, ...rounds] = await repeat(1 + ROUNDS, round).finally(() => model.close());
    const compare = (title, key, unit) => {
      const [ours, theirs] = [0, 1].map((side) => median(rounds.map((both) => both[side][key])));
      report.ratio(`\`berth-agent\`, ${title}`, { ours, theirs, unit, beside: "Codex", most: 0.2 });
    };
    compare("start to first token", "time", "ms");
    compare("resident", "memory", "MB");
  });
