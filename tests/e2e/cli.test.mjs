// The `berth` command as a script meets it. terminal.test.mjs has what needs a terminal.

import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { BERTH, BIN } from "../support/berth.mjs";
import { assertMatches } from "../support/match.mjs";
import { ended, kill, procFile } from "../support/processes.mjs";
import { beginTurn, onProtocol, scenario } from "../support/scenario.mjs";

const onSession = (name, body) => onProtocol("codex", name, body);
const parseLines = (text) => text.split("\n").filter(Boolean).map(JSON.parse);

/** Waits for a command, which must end with `status`. */
async function exits(status, done) {
  const result = await done;
  assert.equal(result.status, status, `stdout: ${result.stdout}\nstderr: ${result.stderr}`);
  return result;
}

async function json(berth, args, options) {
  return JSON.parse((await exits(0, berth.cli([...args, "--json"], options))).stdout);
}

scenario("help, version, schema, status and mistakes start no daemon", async (berth) => {
  assert.match((await exits(0, berth.cli(["--version"]))).stdout, /^berth \d+\.\d+\.\d+\n$/);
  assert.match((await exits(0, berth.cli(["send", "--help"]))).stdout, /Examples\n {2}berth send/);
  assert.ok((await json(berth, ["schema"])).$schema);
  assert.deepEqual(await json(berth, ["daemon", "status"]), { running: false });
  for (const mistake of [
    ["frobnicate"],
    ["send", "1"],
    ["send", "1", "Hi", "--steer", "--interrupt"],
    ["run", "codex", " "],
    ["queue", "1", "edit", "m1"],
    ["approve", "1"],
    ["answer", "1", "a1"],
  ]) {
    const { stdout, stderr } = await exits(2, berth.cli(["--json", ...mistake]));
    assert.equal(stdout, "");
    assertMatches(JSON.parse(stderr), { error: { data: { kind: "invalid" } } });
  }
  assert.deepEqual(fs.readdirSync(berth.home), []);
});

scenario("every command on a missing session exits 7", async (berth) => {
  const plain = ["show", "log", "wait", "stop", "queue", "asks", "close", "restore", "rm"];
  const commands = [...plain.map((name) => [name]), ["send", "Hi"], ["approve", "a1"]];
  for (const [name, ...rest] of commands) await exits(7, berth.cli([name, "9", ...rest]));
});

scenario("new passes on its options, folder and environment", async (berth) => {
  const fake = await berth.fake("codex");
  fs.mkdirSync(join(berth.cwd, "sub"));
  const args = ["new", fake.name, "--name", "api", "--title", "[T]", "--cwd", "sub/../sub"];
  args.push("--model", "large", "--approvals", "deny", "--ask-timeout", "1.5", "--id", "key");
  const session = await json(berth, args, { env: { MINE: "1", BERTH_KEEPER: "outer.1" } });
  assertMatches(session, {
    name: "api",
    title: "[T]",
    cwd: join(berth.cwd, "sub"),
    model: "large",
    approvals: "deny",
    askTimeout: 1.5,
    launchKey: "key",
  });
  assertMatches(fake.process.env, { MINE: "1", BERTH_KEEPER: `${session.id}.1` });
  assertMatches(await json(berth, args), { id: session.id, replayed: true });
});

scenario("the agent gets the user's umask, and berth's files stay private", async (berth) => {
  const fake = await berth.fake("acp");
  const script = 'umask 027 && exec "$@"';
  await exits(0, berth.cli(["-c", script, "sh", BERTH, "new", fake.name], { program: "sh" }));
  assert.match(procFile(fake.process.pid, "status"), /^Umask:\s+0027$/m);
  assert.equal(fs.statSync(berth.file("journal.db")).mode & 0o777, 0o600);
});

scenario("run prints the session, the reply and the turn, and the same again", async (berth) => {
  const fake = await berth.fake("acp");
  fake.echo();
  const run = () => berth.cli(["run", fake.name, "-", "--json", "--id", "k"], { input: "Hi\n" });
  const [session, sent, ...events] = parseLines((await exits(0, run())).stdout);
  assertMatches(session, { number: 1, launchKey: "k" });
  assertMatches(sent, { message: "m1", replayed: false });
  assertMatches(events[0], { type: "turn.started" });
  assertMatches(events.at(-1), { type: "turn.ended", data: { outcome: "completed" } });
  assert.deepEqual(parseLines((await exits(0, run())).stdout).slice(2), events);
  assert.deepEqual(fake.prompts, ["Hi\n"]);
});

onSession("send --wait puts only the agent's text on stdout", async ({ berth, fake }) => {
  const child = berth.spawn(["send", "1", "Do", "it", "--wait"]);
  const turn = await fake.nextTurn();
  assert.equal(turn.text, "Do it");
  turn.think("pondering");
  turn.command("make").finish("built");
  turn.say("Do");
  await child.prints("Do");
  turn.say("ne\x1b]0;title\x07");
  turn.end();
  const { stdout, stderr } = await exits(0, child.done());
  assert.equal(stdout, "Done\\x1b]0;title\\x07\n");
  assert.match(stderr, /pondering\n• \$ make\n {2}│ built\n/);
});

onSession("send --wait and wait exit by the outcome", async ({ berth, fake, session }) => {
  const endings = [
    [1, (turn) => turn.fail("the model is down")],
    [4, () => exits(0, berth.cli(["stop", "1"]))],
    [6, () => kill(session.keeperPid())],
  ];
  await exits(0, berth.cli(["wait", "1"]));
  for (const [status, end] of endings) {
    const child = berth.spawn(["send", "1", "Go", "--wait"]);
    const turn = await fake.nextTurn();
    await exits(3, berth.cli(["wait", "1", "--timeout", "0.05"]));
    const waiter = berth.spawn(["wait", "1"]);
    await end(turn);
    await exits(status, child.done());
    await exits(status, waiter.done());
  }
});

onSession("an ask exits 5, and a repeat carries on after it", async ({ berth, fake }) => {
  const args = ["send", "1", "Go", "--wait", "--id", "k"];
  const first = berth.spawn(args);
  const turn = await fake.nextTurn();
  const ask = turn.command("make").ask();
  assert.match((await exits(5, first.done())).stderr, /\$ make\n[^]*berth approve 1 a1/);
  await exits(5, berth.cli(["wait", "1"]));
  assertMatches(await json(berth, ["asks"]), [{ ask: "a1", detail: "make" }]);
  await exits(1, berth.cli(["approve", "1", "a1", "--if-generation", "2"]));
  await exits(0, berth.cli(["approve", "1", "a1"]));
  await exits(1, berth.cli(["deny", "1", "a1"]));
  assert.equal(await ask.decision(), "allow");
  turn.say("Built");
  turn.end();
  assert.equal((await exits(0, berth.cli(args))).stdout, "Built\n");
});

scenario("an ask that the policy answers does not end the wait", async (berth) => {
  const fake = await berth.fake("acp");
  const child = berth.spawn(["run", fake.name, "Go", "--approvals", "allow"]);
  const turn = await fake.nextTurn();
  await turn.command("make").ask().decision();
  turn.end();
  await exits(0, child.done());
});

onSession("answer joins the words for one question", async ({ berth, fake, session }) => {
  const { turn } = await beginTurn(session, fake);
  const question = turn.question("Which?", ["red"]);
  await session.nextAsk();
  const args = ["answer", "1", "a1", "dark", "blue", "--id", "k"];
  assertMatches(await json(berth, args), { decision: "answered", replayed: false });
  assert.equal(await question.answer(), "dark blue");
  assertMatches(await json(berth, args), { replayed: true });
});

onSession("Ctrl-C stops its own turn and nobody else's", async ({ berth, fake, session }) => {
  const running = berth.spawn(["send", "1", "First", "--wait"]);
  (await fake.nextTurn()).say("Partial");
  await running.prints("Partial");
  const waiting = berth.spawn(["send", "1", "Second", "--wait"]);
  await session.event("message.accepted", { message: "m2" });
  waiting.kill("SIGINT");
  await exits(4, waiting.done());
  assert.deepEqual(await session.statesOf({ message: "m2" }), ["queued", "withdrawn"]);
  assertMatches(await session.get(), { status: "working" });
  running.kill("SIGINT");
  await exits(4, running.done());
  assertMatches(await session.get(), { status: "idle", lastOutcome: "interrupted" });
});

onSession("a steer follows the turn that it joined", async ({ berth, fake, session }) => {
  const { turn } = await beginTurn(session, fake);
  const child = berth.spawn(["send", "1", "Also this", "--steer", "--wait"]);
  await session.event("message.changed", { message: "m2", state: "delivered" });
  turn.say("Both done");
  turn.end();
  assert.equal((await exits(0, child.done())).stdout, "Both done\n");
});

onSession("a held message exits 1, and queue manages it", async ({ berth, fake, session }) => {
  await beginTurn(session, fake);
  const child = berth.spawn(["send", "1", "Later", "--wait"]);
  await session.event("message.accepted", { message: "m2" });
  await exits(0, berth.cli(["send", "1", "Never"]));
  assertMatches(await json(berth, ["stop", "1", "--turn", "t1"]), { outcome: "interrupted" });
  assert.match((await exits(1, child.done())).stderr, /m2 is held.*berth queue 1 resume/);
  await exits(0, berth.cli(["queue", "1", "rm", "m3"]));
  await exits(0, berth.cli(["queue", "1", "edit", "m2", "Now"]));
  assertMatches(await json(berth, ["queue", "1"]), [{ message: "m2", state: "held", text: "Now" }]);
  fake.echo();
  await exits(0, berth.cli(["queue", "1", "resume"]));
  await exits(0, berth.cli(["wait", "1"]));
  assert.match((await exits(0, berth.cli(["log", "1"]))).stdout, /\n> Now\necho: Now\n/);
});

onSession("followers see everything once across kill -9", async ({ berth, fake, session }) => {
  const sender = berth.spawn(["send", "1", "Go", "--wait"]);
  const follower = berth.spawn(["log", "1", "--follow", "--json"]);
  const turn = await fake.nextTurn();
  for (const word of ["one ", "two ", "three "]) {
    turn.say(word);
    await Promise.all([sender.prints(word), follower.prints(word)]);
    await berth.killDaemon();
  }
  turn.end();
  assert.equal((await exits(0, sender.done())).stdout, "one two three \n");
  await session.close();
  const stored = await session.events();
  await follower.prints(`"seq":${stored.at(-1).seq},`);
  await exits(0, berth.cli(["rm", "1"]));
  const seen = parseLines((await exits(0, follower.done())).stdout);
  assert.deepEqual(seen.slice(0, stored.length), stored);
  assertMatches(seen.at(-1), { type: "session.deleted" });
});

onSession("a running command waits out daemon stop", async ({ berth, fake }) => {
  const child = berth.spawn(["send", "1", "Go", "--wait"]);
  const turn = await fake.nextTurn();
  turn.say("Before");
  await child.prints("Before");
  const { pid } = await json(berth, ["daemon", "status"]);
  await berth.disconnect();
  assert.deepEqual(await json(berth, ["daemon", "stop"]), { running: false });
  await ended(pid);
  turn.say(", after");
  await turn.end();
  assert.deepEqual(await json(berth, ["daemon", "status"]), { running: false });
  const started = await json(berth, ["daemon", "start"]);
  assert.equal((await exits(0, child.done())).stdout, "Before, after\n");
  assert.notEqual((await json(berth, ["daemon", "restart"])).pid, started.pid);
});

onSession("log pages through a long history", async ({ berth, fake, session }) => {
  const { sent, turn } = await beginTurn(session, fake);
  for (let i = 0; i < 1100; i++) turn.command(`step ${i}`).finish("");
  turn.end();
  await session.completes(sent);
  const stored = await session.events();
  const log = await exits(0, berth.cli(["log", "1", "--json", "--after", `${stored[1].seq}`]));
  assert.deepEqual(parseLines(log.stdout), stored.slice(2));
});

onSession("ls puts an asking session first, and hides closed ones", async ({ berth, fake }) => {
  const asking = await berth.create(fake, { title: "Two\x1b[31m" });
  (await beginTurn(asking, fake)).turn.command("make").ask();
  await asking.nextAsk();
  const rows = (await exits(0, berth.cli(["ls"]))).stdout.split("\n");
  assert.match(rows[1], /^2 .* asking .* Two\\x1b\[31m$/);
  assert.match(rows[2], /^1 .* idle /);
  assertMatches(await json(berth, ["close", "1"]), { status: "closed" });
  assertMatches(await json(berth, ["ls"]), [{ number: 2 }]);
  assert.equal((await json(berth, ["ls", "--all"])).length, 2);
  assertMatches(await json(berth, ["restore", "1"]), { status: "idle" });
});

scenario("proxy prints the replies that are owed when its input ends", async (berth) => {
  const fake = await berth.fake("acp");
  const params = { agent: fake.name, cwd: berth.cwd, env: berth.env };
  const input = `${JSON.stringify({ jsonrpc: "2.0", id: 7, method: "session/create", params })}\n`;
  const { stdout } = await exits(0, berth.cli(["proxy"], { input }));
  assertMatches(parseLines(stdout), [{ id: 7, result: { status: "idle" } }]);
});

scenario("what needs the current folder is refused once that is deleted", async (berth) => {
  const fake = await berth.fake("acp");
  await berth.create(fake);
  const gone = join(berth.root, "gone");
  const script = 'mkdir "$0"; cd "$0"; rmdir "$0"; exec "$@"';
  const run = (argv, env) => berth.cli(["-c", script, gone, ...argv], { program: "sh", env });
  for (const [argv, env] of [
    [[BERTH, "new", fake.name]],
    [[BERTH, "new", fake.name, "--cwd", "tmp"]],
    [[BERTH, "new", fake.name, "--worktree", "w"]],
    [[BERTH, "run", fake.name, "Hello"]],
    [[BERTH, "send", "1", "Hello", "--attach", "etc/passwd"]],
    [[BERTH, "account", "add", fake.name, "work", "--home", `.${berth.root}/account`]],
    [[BERTH, "ls"], { BERTH_HOME: `.${berth.home}` }],
    [[join(BIN, "berth-agent"), "-p", "Hello"]],
  ]) {
    const { status, stderr } = await run(argv, env);
    assert.ok(status === 1 && stderr.includes(gone), `${argv.join(" ")}: ${status} ${stderr}`);
  }
  assertMatches(await run([BERTH, "new", fake.name, "--cwd", berth.cwd]), { status: 0 });
  assert.equal(JSON.parse((await run([BERTH, "ls", "--json"])).stdout).length, 2);
  assert.deepEqual(
    fs.readdirSync(berth.root).filter((name) => /^(gone|account)/.test(name)),
    [],
  );
});
