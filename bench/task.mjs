// Has berth-agent, Codex and opencode each do a scripted task of 200 tool calls, and measures their
// start, their memory and their CPU.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { join } from "node:path";
import { say } from "../tests/support/model/script.mjs";
import { ModelServer } from "../tests/support/model/server.mjs";
import { statusField } from "../tests/support/processes.mjs";
import { BUILTIN, CODEX, installAgent, OPENCODE } from "../tests/support/real-agents.mjs";
import { makeWorkFolder, startThread } from "./hosts.mjs";
import { childrensCpuTime, cpuTime, inScratch, median, now, repeat } from "./measure.mjs";
import { Peer } from "./peer.mjs";
import { figure, table } from "./report.mjs";

const CALLS = 200;
const ROUNDS = 3;
const STARTS = 11;
const PROMPT = [{ type: "text", text: "Read every part" }];
const COMMANDS = Array.from({ length: CALLS }, (_, n) => `cat part-${n}`);

async function acpTurn(peer, cwd) {
  peer.onFrame = ({ id, method, params }) => {
    if (method !== "session/request_permission") return;
    const { optionId } = params.options.find(({ kind }) => kind === "allow_once");
    peer.send({ id, result: { outcome: { outcome: "selected", optionId } } });
  };
  await peer.call("initialize", { protocolVersion: 1, clientCapabilities: {} });
  const { sessionId } = await peer.call("session/new", { cwd, mcpServers: [] });
  await peer.call("session/prompt", { sessionId, prompt: PROMPT });
}

// The peers run as cheaply as they can: with no approvals and no sandbox.
const AGENTS = [
  {
    row: BUILTIN,
    args: [],
    turn: acpTurn,
    env: { BERTH_AGENT_MAX_STEPS: String(CALLS + 1) },
  },
  {
    row: CODEX,
    args: ["app-server", "-c", "approval_policy=never", "-c", "sandbox_mode=danger-full-access"],
    turn: (peer, cwd) => startThread(peer, cwd).then((turn) => turn(PROMPT)),
    call: ({ command }) => ({
      name: "exec_command",
      input: { cmd: command, login: false },
    }),
  },
  {
    row: OPENCODE,
    args: ["acp"],
    turn: acpTurn,
    env: { OPENCODE_PERMISSION: '{"bash":"allow"}' },
  },
];

async function measure({ row, args, turn, env, call = row.tools.run }, model, cwd, commands) {
  const calls = commands.map((command) => [{ type: "tool", call: call({ command }) }]);
  model.on(PROMPT[0].text, ...calls, [say("All read")]);
  model.requests.items.length = 0;
  const child = spawn(row.label, args, {
    cwd,
    env,
    stdio: ["pipe", "pipe", "ignore"],
  });
  // Until the exec, the time goes on copying this process.
  const began = now();
  const start = model.requests.find("a request", () => true).then(() => now() - began);
  await turn(new Peer(child.stdout, child.stdin), cwd);
  const found = {
    start: await start,
    wall: (now() - began) / 1000,
    memory: statusField(child.pid, "VmHWM") / 1024,
    cpu: (cpuTime(child.pid) + childrensCpuTime(child.pid)) / 1000,
  };
  const { history } = model.requests.items.at(-1);
  const read = history.filter(({ role, text }) => role === "tool" && /of part \d+/.test(text));
  if (read.length !== commands.length)
    throw new Error(`${row.label} gave ${read.length} of ${commands.length} results`);
  child.kill();
  await once(child, "exit");
  return found;
}

/** In seconds, as any agent pays it. */
function cpuOfCommands(cwd) {
  const before = childrensCpuTime(process.pid);
  const script = COMMANDS.map((command) => `bash -c '${command}'`).join("\n");
  // With a socket for its input, bash would read ~/.bashrc.
  execFileSync("/bin/sh", ["-c", script], {
    cwd,
    env: { PATH: "/usr/bin:/bin" },
    stdio: "ignore",
  });
  return (childrensCpuTime(process.pid) - before) / 1000;
}

export const task = (report) =>
  inScratch(async (root) => {
    const model = await ModelServer.start({});
    const cwd = makeWorkFolder(root);
    for (let n = 0; n < CALLS; n++) {
      fs.writeFileSync(join(cwd, `part-${n}`), `This is one line of part ${n}.\n`.repeat(30));
    }
    const agents = AGENTS.map((agent) => {
      const where = {
        home: join(root, agent.row.label),
        url: model.url,
        key: "dummy-key",
      };
      return {
        ...agent,
        env: { ...installAgent(agent.row, where), ...agent.env },
      };
    });
    async function round() {
      const commands = cpuOfCommands(cwd);
      const all = await repeat(agents.length, (side) =>
        measure(agents[side], model, cwd, COMMANDS),
      );
      return all.map((found) => ({ ...found, own: found.cpu - commands }));
    }
    // In a row and apart from the tasks, so that no agent starts in the wake of a larger one. The
    // first fills the page cache and the agent's home.
    async function startOf(side) {
      const one = () => measure(agents[side], model, cwd, COMMANDS.slice(0, 1));
      const [, ...counted] = await repeat(1 + STARTS, one);
      return median(counted.map(({ start }) => start));
    }
    const allRounds = async () => ({
      starts: await repeat(agents.length, startOf),
      rounds: await repeat(ROUNDS, round),
    });
    const { starts, rounds } = await allRounds().finally(() => model.close());
    const [memory, own, cpu, wall] = ["memory", "own", "cpu", "wall"].map((key) =>
      agents.map((_, side) => median(rounds.map((all) => all[side][key]))),
    );
    for (const [title, [ours, ...peers], unit] of [
      ["start", starts, "ms"],
      ["peak memory", memory, "MB"],
      ["CPU", own, "s"],
    ]) {
      const theirs = Math.min(...peers);
      const beside = agents[1 + peers.indexOf(theirs)].row.label;
      report.ratio(`\`berth-agent\`, ${CALLS} calls: ${title}`, {
        ours,
        theirs,
        unit,
        beside,
        most: 0.1,
      });
    }
    const columns = [starts, memory, own, cpu, wall];
    report.tables.push(
      table(
        [
          `${CALLS} tool calls`,
          "Start, ms",
          "Peak RSS, MB",
          "CPU, s",
          "With the commands, s",
          "Wall, s",
        ],
        agents.map(({ row }, side) => [row.label, ...columns.map((all) => figure(all[side]))]),
      ),
    );
  });
