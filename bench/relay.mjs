// Relays one long turn of small chunks through each host to one subscriber, and reports the cost.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import * as proc from "../tests/support/processes.mjs";
import { checkDelivery } from "./chunks.mjs";
import { berth, sandboxAgent } from "./hosts.mjs";

const CHUNKS = Number(process.argv[2] ?? 100_000);
const SETTLE_MS = 2000;
const IDLE_SECONDS = 10;
const TICKS_PER_SECOND = Number(execFileSync("getconf", ["CLK_TCK"]));

const sum = (pids, measure) => pids.reduce((total, pid) => total + measure(pid), 0);

function cpuSeconds(pid) {
  const fields = proc.procFile(pid, "stat").split(") ").at(-1).split(" ");
  const [user, system] = fields.slice(11, 13).map(Number);
  return (user + system) / TICKS_PER_SECOND;
}

async function measure(start) {
  // Not under /tmp, which may be memory: there a commit would cost nothing.
  const build = fileURLToPath(new URL("../build", import.meta.url));
  fs.mkdirSync(build, { recursive: true });
  const root = fs.mkdtempSync(join(build, "bench-"));
  try {
    const { pids, relay, stop } = await start(root);
    await delay(SETTLE_MS);
    const wakeups = await proc.countWakeups(pids, IDLE_SECONDS * 1000);
    const idleMb = sum(pids, (pid) => proc.statusField(pid, "VmRSS")) / 1024;

    const cpuBefore = sum(pids, cpuSeconds);
    const began = performance.now();
    const text = await relay(CHUNKS);
    const wall = (performance.now() - began) / 1000;
    const cpu = sum(pids, cpuSeconds) - cpuBefore;
    stop();
    return { cpu, wall, wakeups, idleMb, ...checkDelivery(text, CHUNKS) };
  } finally {
    proc.processesUnder(root).forEach(proc.kill);
    fs.rmSync(root, { recursive: true, force: true, maxRetries: 3 });
  }
}

function row(name, { cpu, wall, delivered, whole, wakeups, idleMb }) {
  const share = whole ? "all, in order" : `${((100 * delivered) / CHUNKS).toFixed(2)}%`;
  return `| ${[name, cpu.toFixed(2), wall.toFixed(2), share, wakeups, idleMb.toFixed(1)].join(" | ")} |`;
}

const ours = await measure(berth);
const theirs = await measure(sandboxAgent);
const ratio = ours.cpu / theirs.cpu;

console.log(`${CHUNKS.toLocaleString("en")} chunks to one subscriber, on ${cpus().length} × ${cpus()[0].model}.

| Host | Host CPU, s | Wall, s | Delivered | Wakeups in ${IDLE_SECONDS} s idle | Idle RSS, MB |
|---|---|---|---|---|---|
${row("berth (daemon and keeper)", ours)}
${row("sandbox-agent", theirs)}

berth used ${(100 * ratio).toFixed(0)}% of sandbox-agent's CPU.`);

const misses = [
  !ours.whole && "berth did not deliver the text whole",
  ours.wakeups > 0 && "berth woke while idle",
  !(ratio <= 0.5) && "berth used more than half of sandbox-agent's CPU",
].filter(Boolean);
for (const miss of misses) console.error(`Missed: ${miss}.`);
process.exitCode = misses.length > 0 ? 1 : 0;
