// The daemon's own files are deleted, replaced or out of room.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import net from "node:net";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { assertMatches } from "../support/match.mjs";
import { ended, isAlive, kill } from "../support/processes.mjs";
import { beginTurn, onProtocol, scenario } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";

const MIB = 2 ** 20;

async function succeeds(berth, ...args) {
  const { status, stdout, stderr } = await berth.cli(args);
  assert.equal(status, 0, `berth ${args.join(" ")}: ${stderr}`);
  return stdout;
}

function replace(path) {
  fs.writeFileSync(`${path}.other`, "Somebody's");
  fs.renameSync(`${path}.other`, path);
}

const MISHAPS = {
  deleted: (path) => fs.rmSync(path),
  renamed: (path) => fs.renameSync(path, `${path}.old`),
  replaced: replace,
};

for (const [name, spoil] of Object.entries(MISHAPS)) {
  onProtocol("acp", `a socket that is ${name} is bound again`, async ({ berth, session, fake }) => {
    const { sent } = await beginTurn(session, fake);
    const pid = await berth.daemonPid();
    spoil(berth.file("berthd.sock"));
    await succeeds(berth, "stop", "1");
    assertMatches(await session.ended(sent), { outcome: "interrupted" });
    assert.equal(await berth.daemonPid(), pid);
  });
}

onProtocol("acp", "a folder in the socket's place is kept aside", async (context) => {
  const { berth, session, fake } = context;
  function putFolder(note) {
    fs.rmSync(berth.file("berthd.sock"), { force: true });
    fs.mkdirSync(berth.file("berthd.sock"));
    fs.writeFileSync(berth.file("berthd.sock/note"), note);
  }
  const { sent } = await beginTurn(session, fake);
  const pid = await berth.daemonPid();
  process.kill(pid, "SIGSTOP");
  putFolder("While it runs");
  process.kill(pid, "SIGCONT");
  await succeeds(berth, "stop", "1");
  assertMatches(await session.ended(sent), { outcome: "interrupted" });
  assert.equal(await berth.daemonPid(), pid);

  await succeeds(berth, "daemon", "stop");
  putFolder("Before it starts");
  await succeeds(berth, "ls");
  const kept = fs.readdirSync(berth.file("")).filter((name) => name.includes(".sock.found-"));
  assert.deepEqual(
    kept.sort().map((name) => fs.readFileSync(berth.file(`${name}/note`), "utf8")),
    ["While it runs", "Before it starts"],
  );
});

const JOURNAL_MISHAPS = {
  ...MISHAPS,
  "deleted with its log": (path) => ["", "-shm", "-wal"].forEach((end) => fs.rmSync(path + end)),
  "left without its log": (path) => fs.rmSync(`${path}-wal`),
};

for (const [name, spoil] of Object.entries(JOURNAL_MISHAPS)) {
  onProtocol("acp", `a journal that is ${name} is saved`, async ({ berth, session, fake }) => {
    const { sent, turn } = await beginTurn(session, fake);
    turn.say("Before. ");
    await session.streamed("Before. ");
    spoil(berth.file("journal.db"));
    const queued = await session.send("Acknowledged");
    await succeeds(berth, "backup", join(berth.root, "backup.db"));
    await berth.killDaemon();

    fake.echo();
    turn.say("After.");
    turn.end();
    await session.completes(sent, "Before. After.");
    await session.completes(queued);
    assert.equal(fs.statSync(berth.file("journal.db")).mode & 0o777, 0o600);
    const kept = fs.readdirSync(berth.home).filter((file) => file.includes(".found-"));
    assert.deepEqual(
      kept.map((file) => fs.readFileSync(berth.file(file), "utf8")),
      name === "replaced" ? ["Somebody's"] : [],
    );
  });
}

onProtocol("acp", "a deleted journal that cannot be saved takes nothing", async (context) => {
  const { berth, session, fake } = context;
  fake.echo();
  await session.run("One");
  fs.mkdirSync(berth.file("journal.db.saved"));
  fs.rmSync(berth.file("journal.db"));
  await assert.rejects(session.send("Refused"), { kind: "not_stored", message: /was deleted/ });
  fs.rmdirSync(berth.file("journal.db.saved"));
  await eventually("the journal", () => /saved again/.test(berth.log()));
  await session.run("Two");
  assert.deepEqual(fake.prompts, ["One", "Two"]);
});

for (const [name, spoil] of Object.entries({ empty: fs.truncateSync, missing: fs.rmSync })) {
  onProtocol("acp", `a journal that is ${name} is an error`, async ({ berth, session }) => {
    await session.close();
    await berth.stopDaemon();
    spoil(berth.file("journal.db"));
    assertMatches(await berth.cli(["ls"]), {
      status: 1,
      stderr: new RegExp(`is ${name}.*backup.*delete \\S+/has-journal`),
    });
    fs.rmSync(berth.file("has-journal"));
    assertMatches(await berth.json(["ls", "--all"]), []);
    berth.events.items.length = 0;
  });
}

scenario("a first start that left an empty journal is repeated", async (berth) => {
  fs.writeFileSync(berth.file("journal.db"), "", { mode: 0o600 });
  await succeeds(berth, "ls");
});

onProtocol("acp", "with no descriptor left, Stop works and the rest is refused", async (given) => {
  const { berth, session, fake } = given;
  const { sent } = await beginTurn(session, fake);
  execFileSync("prlimit", [`--pid=${await berth.daemonPid()}`, "--nofile=64:"]);
  const idlers = Array.from({ length: 100 }, () =>
    net.connect(berth.file("berthd.sock")).on("error", () => {}),
  );
  try {
    await eventually("the limit", () => /64 open files/.test(berth.log()));
    assertMatches(await berth.cli(["send", "1", "More"]), { stderr: /limit of 64 open files/ });
    await succeeds(berth, "stop", "1");
    assertMatches(await session.ended(sent), { outcome: "interrupted" });
    assert.equal(berth.log().match(/open files/g).length, 1);
  } finally {
    for (const idler of idlers) idler.destroy();
  }
  fake.echo();
  await eventually("room", async () => (await berth.cli(["send", "1", "Again"])).status === 0);
});

onProtocol("acp", "what a killed keeper leaves with no environment is ended", async (context) => {
  const { berth, session, fake } = context;
  const script = "setsid env -i sleep 300 >&- 2>&- & echo $!";
  const orphan = Number((await fake.process.run(["sh", "-c", script])).stdout);
  const [keeper] = berth.pidsOf("berth-keeper");
  await berth.create(fake);
  const other = await fake.process.spawn();
  kill(keeper);
  await ended(keeper);
  await session.close();
  const survives = isAlive(orphan);
  if (survives) kill(orphan);
  assert.deepEqual([survives, isAlive(other)], [false, true]);
});

/** `body(berth, fill)`, with the state folder on a small disk. */
function onSmallDisk(name, body) {
  scenario(name, async (berth) => {
    execFileSync("mount", ["-t", "tmpfs", "-o", "size=48m,mode=700", "berth", berth.home]);
    const write = () => fs.appendFileSync(berth.file("filler"), Buffer.alloc(48 * MIB));
    try {
      await body(berth, () => assert.throws(write, /ENOSPC/));
      await berth.verify();
    } finally {
      execFileSync("umount", ["--lazy", berth.home]);
    }
  });
}

scenario("a rewind with no room for its checkpoint says so, and can be retried", async (berth) => {
  // A disk of their own, since the journal may or may not have room left on a full one.
  const disk = berth.file("checkpoints");
  fs.mkdirSync(disk, { recursive: true });
  execFileSync("mount", ["-t", "tmpfs", "-o", "size=80m,mode=700", "berth", disk]);
  try {
    const fake = await berth.fake("acp");
    const session = await berth.create(fake);
    const { sent, turn } = await beginTurn(session, fake);
    const [made, other] = ["made", "other"].map((name) => join(berth.cwd, name));
    for (const path of [made, other]) fs.writeFileSync(path, "words");
    // So that its stamp has settled, and the rewind need not read it again.
    await delay(100);
    turn.end();
    await session.ended(sent);
    assert.throws(() => fs.writeFileSync(join(disk, "filler"), Buffer.alloc(80 * MIB)), /ENOSPC/);

    const rewind = () => session.call("session/rewind", { filesOnly: true, opId: "once" });
    await assert.rejects(rewind(), { kind: "not_stored", message: /planned.*free disk space/ });
    fs.rmSync(other);
    await assert.rejects(rewind(), { kind: "not_stored", message: /git .*free disk space/s });
    fs.rmSync(join(disk, "filler"));
    await rewind();
    assert.ok(!fs.existsSync(made));
  } finally {
    execFileSync("umount", ["--lazy", disk]);
  }
});

onSmallDisk("what is retried on a full disk is logged once", async (berth, fill) => {
  const fake = await berth.fake("acp");
  const session = await berth.create(fake);
  const { sent, turn } = await beginTurn(session, fake);
  turn.say("x".repeat(100_000));
  await session.streamed("x".repeat(100_000));
  // Or the journal's log may have room left from before.
  await succeeds(berth, "daemon", "restart");
  fill();
  const [keeper] = berth.pidsOf("berth-keeper");
  kill(keeper);
  await eventually("the loss", () => /is gone/.test(berth.log()));
  await eventually("the failure", () => /cannot write/.test(berth.log()));
  fs.rmSync(berth.file("filler"));
  assertMatches(await session.ended(sent), { outcome: "lost" });
  assert.equal(berth.log().match(/is gone/g).length, 1);
});

onSmallDisk("a full disk lets one stop, start, back up and delete", async (berth, fill) => {
  const fake = await berth.fake("acp");
  const [working, ...old] = [
    await berth.create(fake),
    await berth.create(fake),
    await berth.create(fake),
  ];
  for (const session of old) {
    const { sent, turn } = await beginTurn(session, fake);
    turn.say("x".repeat(MIB));
    turn.end();
    await session.ended(sent);
    await session.close();
  }
  await berth.stopDaemon();
  const { sent, turn } = await beginTurn(working, fake);
  fill();
  turn.say("y".repeat(100_000));
  await assert.rejects(working.send("z".repeat(MIB)), { kind: "not_stored" });

  await succeeds(berth, "backup", join(berth.root, "backup.db"));
  await succeeds(berth, "stop", "1");
  assertMatches(await working.ended(sent), { outcome: "interrupted" });
  fill();
  await berth.stopDaemon();
  fill();
  await succeeds(berth, "ls");
  fill();
  await succeeds(berth, "rm", "2");
  fill();
  await succeeds(berth, "prune", "--older-than", "0s");
  assertMatches(await berth.json(["ls", "--all"]), [{ number: 1 }]);

  fs.rmSync(berth.file("filler"));
  await working.close();
  await eventually("the reserve", () => fs.statSync(berth.file("reserve")).size === 16 * MIB);
});
