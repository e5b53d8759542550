// Stands as a real agent's command, and asks the test before each step of its launch.
//
//   wrapper.mjs SOCKET READY PROGRAM [ARGUMENT...]
//
// READY is a text in the reply that ends the agent's handshake.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";

const [socket, ready, program, ...args] = process.argv.slice(2);
const control = connect(socket);

/** Gives the test's answer: "go", or a reason to fail. */
async function reach(step) {
  control.write(`${JSON.stringify({ step, pid: process.pid })}\n`);
  return String(await once(control, "data"));
}

const answer = await reach("launching");
if (answer !== "go") {
  console.error(answer);
  process.exit(1);
}

const agent = spawn(program, args, { stdio: ["inherit", "pipe", "inherit"] });
const exited = once(agent, "exit");
let early = "";
for await (const chunk of agent.stdout) {
  const isReady = early !== null && (early += chunk).includes(ready);
  if (isReady) await reach("replying");
  await new Promise((resolve) => process.stdout.write(chunk, resolve));
  if (!isReady) continue;
  early = null;
  await reach("ready");
}
process.exit((await exited)[0] ?? 1);
