// What the tests need to know about processes, from /proc.

import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { eventually } from "./wait.mjs";

/** A file under /proc/PID, or "" once the process has gone or if it is not ours to read. */
export function procFile(pid, name) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    return "";
  }
}

export const commandLine = (pid) => procFile(pid, "cmdline").split("\0").join(" ").trim();

/** A field of /proc/PID/status, as a number. */
export const statusField = (pid, name) =>
  Number(procFile(pid, "status").match(new RegExp(`^${name}:\\s*(\\d+)`, "m"))?.[1]);

function switchesByThread(pids) {
  const threads = pids.flatMap((pid) => readdirSync(`/proc/${pid}/task`));
  const switches = (thread) =>
    statusField(thread, "voluntary_ctxt_switches") +
    statusField(thread, "nonvoluntary_ctxt_switches");
  return new Map(threads.map((thread) => [thread, switches(thread)]));
}

/** How often the threads of `pids` leave the CPU in the next `spanMs`: 0 only if all sleep. */
export async function countWakeups(pids, spanMs) {
  const before = switchesByThread(pids);
  await delay(spanMs);
  const after = [...switchesByThread(pids)];
  return after.reduce((sum, [thread, count]) => sum + count - (before.get(thread) ?? 0), 0);
}

export const isAlive = (pid) => /^State:\s*[^ZX\s]/m.test(procFile(pid, "status"));

export const ended = (pid) =>
  eventually(`the end of process ${pid} (${commandLine(pid)})`, () => !isAlive(pid));

/** The live processes whose command line or environment names the scratch folder `root`. */
export function processesUnder(root) {
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .map(Number)
    .filter((pid) => commandLine(pid).includes(root) || procFile(pid, "environ").includes(root));
}

export function signal(pid, name) {
  try {
    process.kill(pid, name);
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
}

export const kill = (pid) => signal(pid, "SIGKILL");

/** Stops a process where it is, until `thaw`. */
export function freeze(pid) {
  signal(pid, "SIGSTOP");
  return eventually(`process ${pid} to stop`, () => /^State:\s*T/m.test(procFile(pid, "status")));
}

export const thaw = (pid) => signal(pid, "SIGCONT");
