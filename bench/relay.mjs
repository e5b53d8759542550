// Relays one long turn of small chunks through each host to one subscriber.

import { setTimeout as delay } from "node:timers/promises";
import { countWakeups } from "../tests/support/processes.mjs";
import { checkDelivery } from "./chunks.mjs";
import { berth, codex, floor, sandboxAgent } from "./hosts.mjs";
import { cpuTime, inScratch, median, now, repeat, resident, sum } from "./measure.mjs";
import { figure, table } from "./report.mjs";

const ROUNDS = 5;
const SETTLE_MS = 1000;
const IDLE_SECONDS = 3;

const HOSTS = {
  "berth (daemon and keeper)": berth,
  "sandbox-agent": sandboxAgent,
  "`codex app-server`, with its agent loop": codex,
  "The floor": floor,
};

const measure = (start, count) =>
  inScratch(async (root) => {
    const { pids, relay, stop } = await start(root);
    await delay(SETTLE_MS);
    const wakeups = await countWakeups(pids, IDLE_SECONDS * 1000);
    const [idle, idleMain] = [sum(pids, resident) / 1024, resident(pids[0]) / 1024];
    const [cpuBefore, began] = [sum(pids, cpuTime), now()];
    const text = await relay(count);
    const [cpu, wall] = [(sum(pids, cpuTime) - cpuBefore) / 1000, (now() - began) / 1000];
    await stop();
    return { cpu, wall, wakeups, idle, idleMain, ...checkDelivery(text, count) };
  });

function summarize(runs) {
  const medians = Object.keys(runs[0]).map((key) => [key, median(runs.map((run) => run[key]))]);
  return { ...Object.fromEntries(medians), whole: runs.every((run) => run.whole) };
}

export async function relay(report, count = 100_000) {
  const starts = Object.values(HOSTS);
  const rounds = await repeat(ROUNDS, () =>
    repeat(starts.length, (host) => measure(starts[host], count)),
  );
  const results = starts.map((_, host) => summarize(rounds.map((round) => round[host])));
  const [ours, peer, , least] = results;

  const chunks = `${count.toLocaleString("en")} chunks`;
  const cpu = { ours: ours.cpu, unit: "s" };
  const title = `Host CPU for ${chunks}`;
  report.ratio(title, { ...cpu, theirs: peer.cpu, beside: "sandbox-agent", most: 0.25 });
  report.ratio(title, { ...cpu, theirs: least.cpu, beside: "the floor", most: 2.5 });
  report.targets.push({
    measure: "Those chunks, and wakeups while idle",
    found: `${ours.whole ? "all" : "not all"} delivered; ${ours.wakeups} wakeups`,
    target: "all; none",
    met: ours.whole && ours.wakeups === 0,
  });
  const idle = { ours: ours.idleMain, theirs: peer.idleMain, unit: "MB" };
  report.ratio("Idle daemon, resident", { ...idle, beside: "sandbox-agent", most: 0.75 });

  const rows = Object.keys(HOSTS).map((name, host) => {
    const { cpu, wall, whole, delivered, wakeups, idle } = results[host];
    const share = whole ? "all, in order" : `${((100 * delivered) / count).toFixed(1)}%`;
    return [name, figure(cpu), figure(wall), share, wakeups, figure(idle)];
  });
  const headings = ["CPU, s", "Wall, s", "Delivered", "Idle wakeups", "Idle RSS, MB"];
  report.tables.push(table([`Relaying ${chunks}`, ...headings], rows));
}
