// What takes many passes on a long session still has one effect, and damage stays where it is.

import assert from "node:assert/strict";
import fs from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { assertMatches } from "../support/match.mjs";
import { procFile } from "../support/processes.mjs";
import { beginTurn, onProtocol } from "../support/scenario.mjs";

const CALLS = 3000;

async function makeLong(session, fake) {
  const { sent, turn } = await beginTurn(session, fake);
  for (let call = 0; call < CALLS; ++call) turn.command(`secret-${call}`).finish();
  turn.end();
  await session.completes(sent);
}

async function commandsOf(session) {
  const { events } = await session.call("event/read", { types: ["item.completed"], limit: 10_000 });
  return events.map(({ data }) => data.command);
}

const journalBytes = (berth) =>
  Buffer.concat(["", "-wal"].map((ending) => fs.readFileSync(berth.file(`journal.db${ending}`))));

const writtenBy = (pid) => Number(/^wchar: (\d+)/m.exec(procFile(pid, "io"))[1]);

onProtocol("codex", "a fork that is killed midway is whole", async ({ berth, session, fake }) => {
  await makeLong(session, fake);
  fake.handle("thread/fork", (call) => call.process.dialect.serve("thread/start", call));
  const first = session.call("session/fork", { opId: "fork" }).catch(() => {});
  await berth.events.find("the fork's first turn", ({ data }) => data.past);
  await berth.killDaemon();
  await first;
  const fork = await berth.session((await session.call("session/fork", { opId: "fork" })).id);
  const commands = await commandsOf(session);
  assert.equal(commands.length, CALLS);
  await session.call("session/delete");
  assert.deepEqual(await commandsOf(fork), commands);
});

onProtocol("codex", "a deletion that is killed midway ends", async ({ berth, session, fake }) => {
  await makeLong(session, fake);
  await session.close();
  const { seq } = await berth.call("hello");
  const first = session.call("session/delete", { opId: "rm" }).catch(() => {});
  await session.reaches("stopping");
  await berth.killDaemon();
  await first;
  assertMatches(await session.call("session/delete", { opId: "rm" }), { session: session.id });
  const [deleted, ...others] = await berth.journal();
  assert.deepEqual([deleted.type, deleted.seq > seq, others], ["session.deleted", true, []]);
  assert.equal(journalBytes(berth).includes("secret-"), false);
});

onProtocol("codex", "a read that goes on as a job keeps its place", async (context) => {
  const { berth, session, fake } = context;
  await makeLong(session, fake);
  const client = await berth.client();
  const order = [];
  const read = client.call("event/read", { session: session.id, types: ["turn.ended"] });
  await Promise.all([read, client.call("hello")].map((call, n) => call.then(() => order.push(n))));
  assertMatches(await read, { events: [{ data: { outcome: "completed" } }], more: false });
  assert.deepEqual(order, [0, 1]);
});

/** Closes the long session, and lets `spoil` change the file at the place of one of its calls. */
async function spoilClosed({ berth, session, fake }, spoil) {
  await makeLong(session, fake);
  await session.close();
  await berth.stopDaemon();
  const bytes = fs.readFileSync(berth.file("journal.db"));
  spoil(bytes, bytes.indexOf('"secret-1500"'));
  fs.writeFileSync(berth.file("journal.db"), bytes);
}

const SPOILERS = {
  "zeroed pages": (bytes, at) => bytes.fill(0, at - (at % 4096), at - (at % 4096) + 4096),
  "a changed byte": (bytes, at) => bytes.fill(1, at + 3, at + 4),
};

for (const [name, spoil] of Object.entries(SPOILERS)) {
  onProtocol("codex", `${name} in a session hurt no other`, async (context) => {
    const { berth, session, fake } = context;
    await spoilClosed(context, spoil);
    const healthy = await berth.create(fake);
    const { sent, turn } = await beginTurn(healthy, fake);

    const log = await berth.cli(["log", session.id]);
    assert.equal(log.status, 0);
    assert.match(log.stdout, /secret-1400\n[^]*damaged here[^]*secret-2999\n/);
    assert.match((await berth.cli(["doctor"])).stdout, /damaged/);
    turn.say("Going on");
    await healthy.streamed("Going on");
    await session.call("session/delete");
    turn.end();
    await healthy.completes(sent, "Going on");
    const left = (await berth.journal()).filter((event) => event.session === session.id);
    assertMatches(left, [{ type: "session.deleted" }]);
  });

  onProtocol("codex", `a backup goes around ${name}, and can be restored`, async (context) => {
    const { berth, session, fake } = context;
    await spoilClosed(context, spoil);
    const healthy = await berth.create(fake);
    fake.echo();
    await healthy.run("Sound");
    await healthy.close();
    const logs = () =>
      Promise.all(["1", "2"].map(async (n) => (await berth.cli(["log", n])).stdout));
    const before = await logs();
    assert.match(before.join(""), /damaged here[^]*echo: Sound/);
    const hasLostPages = name === "zeroed pages";
    const { stdout } = await berth.cli(["backup", "around.db"]);
    assert.equal(/Session 1 is damaged/.test(stdout), hasLostPages, stdout);
    const { stdout: findings } = await berth.cli(["doctor"]);
    assert.match(findings, hasLostPages ? /make a `berth backup`/ : /berth rm 1/);

    await berth.disconnect();
    berth.events.items.length = 0;
    await berth.json(["backup", "--restore", "around.db"]);
    assert.deepEqual(await logs(), before);
    await session.call("session/delete");
    await berth.call("journal/check");
  });
}

onProtocol("acp", "a change of state does not write a message again", async (context) => {
  const { berth, session, fake } = context;
  await beginTurn(session, fake);
  for (let count = 0; count < 20; ++count) await session.send("x".repeat(100_000));
  // Or the count would have the copying of the log, which runs behind the commits.
  await berth.stopDaemon();
  await session.get();
  const pid = await berth.daemonPid();
  const before = writtenBy(pid);
  await session.stop();
  assertMatches(await session.get(), { held: 20 });
  assert.ok(writtenBy(pid) - before < 500_000);
  await berth.killDaemon();
  assert.ok((await session.queue()).every(({ text }) => text.length === 100_000));
});

onProtocol("acp", "chunks that wait for a commit outlive a kill", async (context) => {
  const { berth, session, fake } = context;
  const { sent, turn } = await beginTurn(session, fake);
  const chunks = Array.from({ length: 41 }, (_, n) => `${n} `);
  for (const [n, chunk] of chunks.entries()) {
    turn.say(chunk);
    await delay(10);
    if (n % 13 === 12) await berth.killDaemon();
  }
  await berth.connect();
  await session.streamed("40 ");
  turn.end();
  await session.completes(sent, chunks.join(""));
});
