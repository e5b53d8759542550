import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { test } from "node:test";
import { checkJournal } from "../support/invariants.mjs";
import { assertMatches } from "../support/match.mjs";
import { ended } from "../support/processes.mjs";
import { beginTurn, onEachProtocol, onProtocol } from "../support/scenario.mjs";

/** Makes every write of the daemon to a file fail, as on a full disk. Gives the cure. */
async function breakDisk(berth) {
  const pid = await berth.daemonPid();
  const limit = (bytes) => execFileSync("prlimit", [`--pid=${pid}`, `--fsize=${bytes}:`]);
  limit(1);
  return () => limit("unlimited");
}

onEachProtocol("nothing is acknowledged while the disk is full", async (context) => {
  const { berth, session, fake } = context;
  const { sent, turn } = await beginTurn(session, fake);
  turn.say("Before. ");
  await session.streamed("Before. ");
  const cure = await breakDisk(berth);
  await turn.say("During. ");

  const refusal = { kind: "not_stored", message: /journal/ };
  await assert.rejects(session.send("Refused", { opId: "key" }), refusal);
  assert.doesNotMatch(JSON.stringify(berth.events.items), /During|Refused/);

  cure();
  turn.say("After.");
  turn.end();
  await session.completes(sent, "Before. During. After.");
  fake.echo();
  const retried = await session.send("Refused", { opId: "key" });
  assert.equal(retried.replayed, false);
  await session.completes(retried);
  assert.deepEqual(fake.prompts, ["Begin", "Refused"]);
});

onProtocol("acp", "an approval that cannot be stored reaches no agent", async (context) => {
  const { berth, session, fake } = context;
  const request = (await beginTurn(session, fake)).turn.command("make").ask();
  const ask = await session.nextAsk();
  const cure = await breakDisk(berth);
  await assert.rejects(session.decide(ask, "allow"), { kind: "not_stored" });
  cure();
  await fake.process.sync();
  await session.decide(ask, "deny");
  assert.equal(await request.decision(), "deny");
});

onEachProtocol("Stop still stops while the disk is full", async ({ berth, session, fake }) => {
  const { sent } = await beginTurn(session, fake);
  await fake.process.sync();
  const cure = await breakDisk(berth);
  await assert.rejects(session.stop(), { kind: "not_stored" });
  await ended(fake.process.pid);

  cure();
  assertMatches(await session.ended(sent), { outcome: "interrupted" });
  fake.echo();
  await session.completes(await session.send("Next"));
});

onProtocol("acp", "an agent that such a Stop is ending gets no more work", async (context) => {
  const { berth, session, fake } = context;
  const { sent } = await beginTurn(session, fake);
  await fake.process.beStubborn();
  await fake.process.sync();
  const cure = await breakDisk(berth);
  await assert.rejects(session.stop(), { kind: "not_stored" });

  cure();
  await session.stop();
  assertMatches(await session.ended(sent), { outcome: "interrupted" });
  fake.echo();
  await session.completes(await session.send("Next"));
  assertMatches(await session.call("session/get"), { generation: 2 });
});

onProtocol(
  "acp",
  "Stop on a full disk withdraws a message that waits for a launch",
  async ({ berth, session, fake }) => {
    fake.echo();
    await session.run("One");
    await berth.reboot();
    await session.reaches("parked");
    const launch = fake.hold("initialize");
    const sent = await session.send("Regretted");
    const call = await launch.arrived();
    const cure = await breakDisk(berth);
    await assert.rejects(session.stop(), { kind: "not_stored" });

    cure();
    call.proceed();
    assertMatches(await session.ended(sent), { outcome: "interrupted" });
    assert.equal((await session.statesOf(sent)).at(-1), "withdrawn");
    await session.completes(await session.send("Two"));
    assert.deepEqual(fake.prompts, ["One", "Two"]);
  },
);

const USER_VERSION_OFFSET = 60;
const PAGE_BYTES = 4096;

const DAMAGE = {
  "that is no database": { spoil: (bytes) => bytes.fill("junk"), says: /damaged/ },
  "with damaged pages": { spoil: (bytes) => bytes.fill(0xff, PAGE_BYTES), says: /damaged/ },
  "from a newer version": {
    spoil: (bytes) => bytes.writeUInt32BE(9999, USER_VERSION_OFFSET),
    says: /newer/,
  },
};

for (const [name, { spoil, says }] of Object.entries(DAMAGE)) {
  onProtocol("acp", `a journal ${name} is reported and left alone`, async ({ berth, session }) => {
    await session.close();
    await berth.stopDaemon();
    const path = berth.file("journal.db");
    const sound = fs.readFileSync(path);
    const spoilt = Buffer.from(sound);
    spoil(spoilt);
    fs.writeFileSync(path, spoilt);

    const { status, stderr } = await berth.cli(["ls", "--all"]);
    assert.equal(status, 1);
    assert.match(stderr, says);
    assert.ok(stderr.includes(path), stderr);
    assert.ok(fs.readFileSync(path).equals(spoilt));
    fs.writeFileSync(path, sound);
  });
}

onProtocol("acp", "events are read in pages, both ways", async ({ berth, session, fake }) => {
  fake.echo();
  await session.run("One");
  await (await berth.create(fake)).run("Another session");
  await session.run("Two");
  const all = await session.events();
  const read = (params) => session.call("event/read", params);

  assertMatches(await read({ limit: 3 }), { events: all.slice(0, 3), more: true });
  assertMatches(await read({ after: all[2].seq, limit: 2 }), { events: all.slice(3, 5) });
  assertMatches(await read({ before: all[5].seq, limit: 2 }), {
    events: all.slice(3, 5),
    more: true,
  });
  assertMatches(await read({ before: all[2].seq }), { events: all.slice(0, 2), more: false });
  assertMatches(await read({ after: all[0].seq, before: all[3].seq }), { events: all.slice(1, 3) });
  assertMatches(await read({ after: all.at(-1).seq }), { events: [], more: false });
});

onProtocol("acp", "a subscription after a listing misses nothing", async (context) => {
  const { berth, session, fake } = context;
  fake.echo();
  const client = await berth.client();
  const { seq } = await client.call("session/list");
  await (await berth.create(fake)).run("Another session");
  await session.run("Between the listing and the subscription");
  const { subscription } = await client.call("event/subscribe", {
    session: session.id,
    after: seq,
  });

  const expected = (await session.events()).filter((event) => event.seq > seq);
  await client.events.find("the last event", (event) => event.seq === expected.at(-1).seq);
  await client.call("event/unsubscribe", { subscription });
  await session.run("Unseen");
  await client.call("hello");
  assert.deepEqual(client.events.items, expected);
});

test("the check that follows each scenario catches a broken journal", () => {
  const journal = (...rows) =>
    rows.map(([type, data], index) => ({ seq: index + 1, session: "s", turn: "t1", type, data }));
  const start = ["turn.started", {}];
  const end = ["turn.ended", { outcome: "completed" }];
  const item = (step, text) => [`item.${step}`, { item: "i1", kind: "text", text }];
  const doubled = [item("started"), item("delta", "a"), item("delta", "a"), item("completed", "a")];

  checkJournal(journal(start, end));
  assert.throws(() => checkJournal(journal(start)), /never ended/);
  assert.throws(() => checkJournal(journal(start, end, end)), /not open/);
  assert.throws(() => checkJournal(journal(start, item("started"), end)), /item open/);
  assert.throws(() => checkJournal(journal(start, ...doubled, end)), /sum of its deltas/);
});
