// search, usage, export, backup, prune, notifications and doctor.

import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { Berth, REPOSITORY } from "../support/berth.mjs";
import { filesWith } from "../support/accounts.mjs";
import { assertMatches } from "../support/match.mjs";
import { isAlive, kill } from "../support/processes.mjs";
import { beginTurn, onProtocol, scenario } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";

onProtocol(
  "acp",
  "search takes any text, and finds closed sessions but not removed ones",
  async (context) => {
    const { berth, fake, session } = context;
    fake.echo();
    const odd = ['a"b', "OR NOT", "f(x)*", "100%_", "-v", "'; --", "漢字", "\\"];
    await session.run(`${"far ".repeat(100)}ÉCOLE ${odd.join(" ")} \x1b[31m ${"end ".repeat(100)}`);
    await session.close();
    const search = async (text) => JSON.parse((await berth.cli(["search", text, "--json"])).stdout);
    for (const text of [...odd, "école", "漢 far"]) {
      assertMatches(await search(text), [
        { number: 1, kind: "text" },
        { session: session.id, kind: "message" },
      ]);
    }
    assert.match((await search("école"))[0].snippet, /^….{20,60}ÉCOLE.{20,200}…$/s);
    for (const text of ["école absent", "1_0", "*(", " "]) assert.deepEqual(await search(text), []);
    assertMatches(await berth.cli(["search", "école"]), { stdout: /\\x1b\[31m/ });
    assertMatches(await berth.call("history/search", { text: "école", limit: 1 }), {
      hits: [{}],
      more: true,
    });
    await session.call("session/delete");
    assert.deepEqual(await search("école"), []);
  },
);

scenario("usage is summed by session, account and day, and unknown is not zero", async (berth) => {
  const fake = await berth.fake("acp");
  berth.configure(`accounts.${fake.name}.work`, {});
  const usage = { inputTokens: 100, outputTokens: 10, totalTokens: 110 };
  fake.onTurn((turn) => turn.end("end_turn", turn.text === "Count" ? { usage } : {}));
  for (const [account, ...texts] of [
    ["default", "Count", "Count"],
    ["work", "Count"],
    ["work", "Silent"],
  ]) {
    const session = await berth.create(fake, { account });
    for (const text of texts) await session.run(text);
  }
  const env = { TZ: "FAR-14" };
  const [{ time }] = await berth.journal({ types: ["turn.ended"] });
  assertMatches(await berth.json(["usage"], { env }), {
    sessions: [
      { number: 1, turns: 2, inputTokens: 200 },
      { outputTokens: 10 },
      { turns: 1, inputTokens: undefined },
    ],
    accounts: [
      { account: null, inputTokens: 200 },
      { account: "work", turns: 2, inputTokens: 100 },
    ],
  });
  const [{ day }] = await berth.json(["usage", "--by", "day"], { env });
  assert.equal(day, new Date(time + 14 * 3600_000).toISOString().slice(0, 10));
  assertMatches(await berth.cli(["usage", "--by", "account"]), {
    stdout: /work +2 +100 +- +10 +-/,
  });
  assert.deepEqual(await berth.json(["usage", "--by", "day", "--since", "0s"]), []);

  const { accounts } = await berth.json(["usage"]);
  await berth.json(["rm", "1"]);
  await berth.json(["close", "2"]);
  await berth.json(["prune", "--older-than", "0s"]);
  const removed = { name: null, title: null, agent: fake.name };
  assertMatches(await berth.json(["usage"]), {
    sessions: [{ ...removed, number: 1, inputTokens: 200 }, removed, { title: "Silent" }],
    accounts,
  });
});

scenario("usage has each turn on its local day, across a change of clocks", async (berth) => {
  const fake = await berth.fake("acp");
  fake.echo();
  const session = await berth.create(fake);
  // In London these are half past midnight, and half an hour before it.
  const times = ["2025-10-25T23:30Z", "2025-10-26T23:30Z"];
  for (const time of times) await session.run(time);
  await berth.stopDaemon();
  const script = times.map(
    (time, n) => `UPDATE spending SET time = ${Date.parse(time)} WHERE turn = 't${n + 1}';`,
  );
  await berth.cli([berth.file("journal.db"), script.join("")], { program: "/usr/bin/sqlite3" });
  const env = { TZ: "GMT0BST,M3.5.0/1,M10.5.0" };
  assertMatches(await berth.json(["usage", "--by", "day"], { env }), [
    { day: "2025-10-26", turns: 2 },
  ]);
});

onProtocol(
  "acp",
  "an export has the whole conversation, as text",
  async ({ berth, fake, session }) => {
    const { sent, turn } = await beginTurn(session, fake, "Show me");
    const content = [{ type: "content", content: { type: "text", text: "```\n\x1b[2J" } }];
    turn.update("tool_call", {
      toolCallId: "c",
      kind: "execute",
      rawInput: { command: "cat it" },
      status: "completed",
      content,
    });
    turn.say("There ", "it is");
    await session.streamed("There it is");
    const markdown =
      /## User\n\nShow me\n\n## Agent\n.*```sh\ncat it\n```\n\n`{6}\n```\n\\x1b\[2J\n`{6}\n\nThere it is\n/s;
    assertMatches(await berth.cli(["export", "1"]), { stdout: markdown });
    turn.end();
    await session.completes(sent);
    assertMatches(await session.get(), { latest: "There it is", unread: true });
    assertMatches(await session.call("session/seen"), { unread: false });
    assertMatches(await berth.cli(["export", "1"]), { stdout: markdown });
    const { stdout } = await berth.cli(["export", "1", "--format", "jsonl"]);
    const events = (await session.events()).filter(({ type }) => type !== "item.delta");
    assert.deepEqual(
      stdout
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line)),
      events,
    );
  },
);

onProtocol(
  "acp",
  "a backup opens as a journal, and leaves the running berth alone",
  async ({ berth, fake, session }) => {
    const { turn } = await beginTurn(session, fake);
    turn.say("Midway");
    await session.streamed("Midway");
    const { path } = await berth.json(["backup", "it's.db"]);
    assert.deepEqual(
      [fs.statSync(path).mode & 0o777, fs.readdirSync(berth.cwd)],
      [0o600, ["it's.db"]],
    );
    assertMatches(await berth.cli(["backup", berth.file("journal.db")]), {
      status: 1,
      stderr: /exists/,
    });
    const other = new Berth();
    try {
      fs.copyFileSync(path, other.file("journal.db"));
      await (await other.session(1)).reaches("parked");
      assertMatches(await other.cli(["log", "1"]), { stdout: /Midway/ });
    } finally {
      await other.destroy();
    }
    turn.end();
    await session.event("turn.ended", { outcome: "completed" });
  },
);

onProtocol(
  "acp",
  "prune removes only what has long been closed",
  async ({ berth, fake, session }) => {
    await berth.create(fake);
    await session.close();
    const prune = (...options) => berth.json(["prune", "--older-than", ...options]);
    assert.deepEqual(await prune("1h"), []);
    assertMatches(await prune("0s", "--dry-run"), [{ number: 1 }]);
    assertMatches(await prune("0s"), [{ number: 1 }]);
    assertMatches(await berth.json(["ls", "--all"]), [{ number: 2 }]);
    for (const options of [[], ["--older-than", "soon"], ["--older-than", "1.5d"]]) {
      assertMatches(await berth.cli(["prune", ...options]), { status: 2 });
    }
  },
);

function linesOf(berth, name, count) {
  const path = join(berth.cwd, name);
  const lines = () =>
    fs.existsSync(path) ? fs.readFileSync(path, "utf8").split("\n").slice(0, -1) : [];
  return eventually(`${count} lines in ${name}`, () => lines().length >= count && lines());
}

scenario("a notification is owed until its command ends, and blocks nothing", async (berth) => {
  const script = 'echo "$$ $(cat)" >> told; if [ -e slow ]; then exec sleep 600; fi';
  berth.configure("notify", { command: ["sh", "-c", script] });
  const fake = await berth.fake("acp");
  const session = await berth.create(fake, { title: "Errand" });
  const told = async (count) =>
    (await linesOf(berth, "told", count)).map((line) => ({
      pid: parseInt(line),
      ...JSON.parse(line.replace(/^\d+/, "")),
    }));
  await beginTurn(session, fake);
  await session.stop();
  fs.writeFileSync(join(berth.cwd, "slow"), "");
  const { turn } = await beginTurn(session, fake);
  turn.question("Which?", ["A"]);
  await told(1);
  turn.fail("It broke");
  const slow = await told(2);
  assertMatches(slow, [
    {
      occasion: "asks",
      session: { title: "Errand" },
      event: { type: "ask.opened", session: session.id },
    },
    { occasion: "failed", event: { data: { outcome: "failed" } } },
  ]);

  await berth.killDaemonAndKeepAway();
  slow.forEach(({ pid }) => kill(pid));
  fs.rmSync(join(berth.cwd, "slow"));
  await berth.connect();
  const again = (await told(4)).slice(2);
  assert.deepEqual(again.map(({ occasion }) => occasion).sort(), ["asks", "failed"]);
  const owed = () =>
    berth.cli([berth.file("journal.db"), "SELECT key FROM meta"], { program: "/usr/bin/sqlite3" });
  await eventually(
    "both to be settled",
    async () => !(await owed()).stdout.includes("notify") && !again.some(({ pid }) => isAlive(pid)),
  );
});

scenario("a notification that fails is tried again, and doctor shows it", async (berth) => {
  berth.configure("notify", { command: ["sh", "-c", "echo try >> told; test -e works"] });
  const fake = await berth.fake("acp");
  fake.echo();
  const session = await berth.create(fake);
  const finding = async () => {
    const { stdout } = await berth.cli(["doctor", "--json"], { env: { PATH: "/absent" } });
    return JSON.parse(stdout).find(({ check }) => check === "notifications");
  };
  await session.run("Xyzzy");
  await linesOf(berth, "told", 2);
  assertMatches(await finding(), { status: "problem", detail: /status 1/ });
  await berth.json(["rm", session.id]);
  assert.deepEqual(filesWith(berth.home, "Xyzzy"), []);

  fs.writeFileSync(join(berth.cwd, "works"), "");
  await (await berth.create(fake)).run("Hello");
  await eventually("it to be well again", async () => (await finding()).status === "ok");
});

scenario("the documented notifications pass a title as text", async (berth) => {
  const manual = fs.readFileSync(join(REPOSITORY, "docs/configuration.md"), "utf8");
  const bin = berth.folder("bin");
  fs.writeFileSync(join(bin, "notify-send"), '#!/bin/sh\necho "$3" >> told', { mode: 0o700 });
  fs.writeFileSync(join(bin, "curl"), "#!/bin/sh\ncat >> told", { mode: 0o700 });
  const fake = await berth.fake("acp");
  fake.echo();
  const env = { ...berth.env, PATH: `${bin}:${berth.env.PATH}` };
  const session = await berth.create({ name: fake.name, env }, { title: "$(false) <b>" });
  const config = fs.readFileSync(berth.file("config.toml"), "utf8");
  for (const [n, recipe] of manual.match(/^\[notify\][^`]*/gm).entries()) {
    fs.writeFileSync(berth.file("config.toml"), config + recipe);
    await session.run("Hello");
    await linesOf(berth, "told", n + 1);
  }
  assert.deepEqual(await linesOf(berth, "told", 2), [
    "$(false) &lt;b&gt; finished",
    "$(false) <b> finished",
  ]);
});

scenario("doctor finds each kind of trouble, and gives its remedy", async (berth) => {
  const bin = berth.folder("bin");
  fs.writeFileSync(join(bin, "busctl"), "#!/bin/sh\nexit 1", { mode: 0o700 });
  async function doctor() {
    const { status, stdout } = await berth.cli(["doctor", "--json"], { env: { PATH: bin } });
    return { status, ...Object.fromEntries(JSON.parse(stdout).map((one) => [one.check, one])) };
  }
  const ok = { status: "ok" };
  const missing = { status: "warning", remedy: /npm install/ };
  assertMatches(await doctor(), {
    status: 0,
    config: ok,
    permissions: ok,
    journal: ok,
    logout: ok,
    disk: { detail: /free/ },
    "agent codex": missing,
  });

  fs.writeFileSync(berth.file("config.toml"), "[notify]\ncomand = []\n");
  fs.chmodSync(berth.home, 0o755);
  assertMatches(await doctor(), {
    status: 1,
    config: { detail: /line 2/, remedy: /./ },
    permissions: { remedy: /chmod 700/ },
  });
  await berth.stopDaemon();
  for (const name of fs.readdirSync(berth.home))
    if (name.startsWith("journal")) fs.rmSync(berth.file(name));
  fs.writeFileSync(berth.file("journal.db"), "junk".repeat(1000));
  assertMatches(await doctor(), { journal: { status: "problem", remedy: /./ } });
  fs.rmSync(berth.file("journal.db"));
});
