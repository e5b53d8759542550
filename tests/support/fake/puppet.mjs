// The process that berth launches as a fake agent. It knows only framing: it passes its input to
// the test over a Unix socket, and does what the test says, in order.

import { spawn, spawnSync } from "node:child_process";
import { connect } from "node:net";
import { readLengthPrefixed, readLines } from "../lines.mjs";

const control = connect(process.argv[2]);
const tell = (message) => control.write(`${JSON.stringify(message)}\n`);
const writeTo = (stream, data) => new Promise((resolve) => stream.write(data, () => resolve()));
let stubborn = false;

const orders = {
  write: (base64) => writeTo(process.stdout, Buffer.from(base64, "base64")),
  async fill(bytes) {
    const block = Buffer.alloc(1 << 20, "x");
    for (let left = bytes; left > 0; left -= block.length) {
      await writeTo(process.stdout, block.subarray(0, left));
    }
  },
  stderr: (text) => writeTo(process.stderr, text),
  exit: (code) => process.exit(code),
  stopReading: () => void process.stdin.pause(),
  resumeReading: () => void process.stdin.resume(),
  beStubborn() {
    stubborn = true;
    process.on("SIGTERM", () => {});
  },
  spawn: (script) => spawn("sh", ["-c", script], { detached: true, stdio: "ignore" }).pid,
  run({ command, env }) {
    const options = { env: { ...process.env, ...env }, encoding: "utf8" };
    const { status, stdout, stderr } = spawnSync(command[0], command.slice(1), options);
    return { status, stdout, stderr };
  },
};

let previous = Promise.resolve();
readLines(control, (line) => {
  const { id, order, argument } = JSON.parse(line);
  previous = previous.then(async () => tell({ id, result: await orders[order](argument) }));
});
control.on("close", () => process.exit(0));

const { pid, ppid, env } = process;
tell({ hello: { pid, ppid, env, cwd: process.cwd(), args: process.argv.slice(3) } });
const readMessages = process.argv.includes("--headless") ? readLengthPrefixed : readLines;
readMessages(process.stdin, (line) => tell({ line }));
process.stdin.on("end", () => stubborn || process.exit(0));
process.stdout.on("error", () => stubborn || process.exit(0));
