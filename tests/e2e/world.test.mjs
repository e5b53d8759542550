// Sessions whose keys, programs, folders and machine change under them.

import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { BERTH } from "../support/berth.mjs";
import { assertMatches } from "../support/match.mjs";
import { beginTurn, onEachProtocol, onProtocol, scenario } from "../support/scenario.mjs";

const script = (path, body) => fs.writeFileSync(path, `#!/bin/sh\n${body}\n`, { mode: 0o700 });
const after = (berth, setting, ...args) =>
  berth.cli(["-c", `${setting}; exec "$0" "$@"`, BERTH, ...args], { program: "/bin/sh" });

scenario("a program that moves is found with --fresh-env, and only with that", async (berth) => {
  const fake = await berth.fake("acp", { command: ["agent"] });
  fake.echo();
  const [first, second] = [berth.folder("first"), berth.folder("second")];
  script(join(first, "agent"), `exec ${fake.command.join(" ")}`);
  const on = (folder, KEY) => ({ env: { PATH: `${folder}:/bin`, KEY } });
  const session = await berth.createByCli({ name: fake.name, ...on(first, "old") });
  await session.run("Hello");
  await berth.json(["relaunch", "1"], on(first, "ignored"));
  assert.equal(fake.process.env.KEY, "old");

  // One that does not work is not kept.
  assertMatches(await berth.cli(["relaunch", "1", "--fresh-env"], on(second, "bad")), {
    status: 1,
  });
  assertMatches([await session.get(), fake.process.env], [{ status: "idle" }, { KEY: "old" }]);

  fs.renameSync(join(first, "agent"), join(second, "agent"));
  const refused = (command) => ({ status: 1, stderr: new RegExp(`${command} 1 --fresh-env`) });
  for (const command of [
    ["fork", "1"],
    ["relaunch", "1"],
    ["send", "1", "Held", "--wait"],
  ]) {
    assertMatches(await berth.cli(command), refused("relaunch"));
  }
  await session.close();
  assertMatches(await berth.cli(["restore", "1"]), refused("restore"));
  assertMatches(await berth.cli(["restore", "1", "--fresh-env"]), { status: 1 });
  assertMatches(await session.get(), { status: "closed" });
  await berth.json(["restore", "1", "--fresh-env"], on(second, "new"));
  await berth.killDaemon();
  await berth.json(["relaunch", "1"]);
  assert.equal(fake.process.env.KEY, "new");
  assertMatches(await session.run("Again"), { text: "echo: Again" });
});

onEachProtocol("a folder that is gone is named, with the way on", async (context) => {
  const { berth, fake, session } = context;
  fake.echo();
  await session.run("Hello");
  fs.renameSync(berth.cwd, (berth.cwd = `${berth.cwd}-2`));
  const remedy = /berth set 1 --cwd/;
  assertMatches(await berth.cli(["show", "1"]), { stdout: remedy });
  assertMatches(await berth.cli(["send", "1", "Held", "--wait"]), { status: 1, stderr: remedy });
  assertMatches(await berth.cli(["set", "1", "--cwd", "absent"]), { status: 1, stderr: /absent/ });
  assertMatches(await berth.json(["set", "1", "--cwd", "."]), { cwd: berth.cwd });
  const [held] = await session.queue();
  await session.call("queue/resume");
  await session.event("item.completed", { text: `echo: ${held.text}` });
  assert.equal(fake.process.cwd, berth.cwd);
  assertMatches(await session.get(), { conversation: session.created.conversation });
});

onProtocol("acp", "a closed session takes a model and an account", async (context) => {
  const { berth, fake, session } = context;
  await session.close();
  assertMatches(await berth.json(["set", "1", "--model", "large"]), { status: "closed" });
  assert.equal(fake.processes.items.length, 1);
  assertMatches(await berth.json(["restore", "1"]), { model: "large" });

  const codex = await berth.fake("codex");
  berth.configure(`accounts.${codex.name}.work`, { env: { WHO: "work" } });
  await (await berth.create(codex)).close();
  assertMatches(await berth.json(["set", "2", "--account", "work"]), { account: "work" });
  assertMatches(await berth.json(["restore", "2"]), { account: "work", status: "idle" });
  assert.equal(codex.process.env.WHO, "work");
});

scenario("an agent inherits from its client, and not from the daemon's shell", async (berth) => {
  const fake = await berth.fake("acp");
  const starter = "umask 0; ulimit -S -f 90000; ulimit -S -s 2000; taskset -p 1 $$";
  assertMatches(await after(berth, starter, "daemon", "start"), { status: 0 });
  const look = ["sh", "-c", "umask; ulimit -f; ulimit -s; nice; nproc"];
  const inherited = async () => (await fake.process.run(look)).stdout;
  const nice = "renice -n 19 $$ >/dev/null";
  for (const client of ["umask 077; ulimit -S -s 3000", `umask 002; ulimit -S -s 4000; ${nice}`]) {
    const { stdout } = await berth.cli(["-c", `${client}; ${look[2]}`], { program: "/bin/sh" });
    const { id } = JSON.parse((await after(berth, client, "new", fake.name, "--json")).stdout);
    assert.equal(await inherited(), stdout);
    await berth.killDaemon();
    await berth.json(["relaunch", id]);
    assert.equal(await inherited(), stdout);
  }
});

scenario("a limit that the daemon cannot raise is told of", async (berth) => {
  const fake = await berth.fake("acp");
  await after(berth, "ulimit -n 200", "daemon", "start");
  await (await berth.create(fake)).event("notice", { text: /nofile.*berth daemon restart/ });
});

scenario("an agent does not inherit the repository of a git hook", async (berth) => {
  const fake = await berth.fake("acp");
  const env = { GIT_DIR: "/a/.git", GIT_INDEX_FILE: "/a/.git/index", GIT_SSH_COMMAND: "ssh" };
  await berth.createByCli({ name: fake.name, env });
  assertMatches(fake.process.env, { ...env, GIT_DIR: undefined, GIT_INDEX_FILE: undefined });
});

scenario("the daemon gets a scope of its own where a logout would end it", async (berth) => {
  const bin = berth.folder("bin");
  fs.writeFileSync(join(berth.folder("run/systemd"), "private"), "");
  const calls = join(berth.root, "calls");
  script(join(bin, "busctl"), 'echo "b $KILLS"');
  const env = { PATH: bin, XDG_RUNTIME_DIR: join(berth.root, "run") };
  const works = `echo "$*" >> ${calls}; while [ "$1" != -- ]; do shift; done; shift; exec "$@"`;
  for (const [KILLS, runner, wanted] of [
    ["false", works, /^$/],
    ["true", "exit 1", /^$/],
    ["true", works, /--user --scope .*berthd --state/],
  ]) {
    fs.writeFileSync(calls, "");
    script(join(bin, "systemd-run"), runner);
    assertMatches(await berth.json(["daemon", "restart"], { env: { ...env, KILLS } }), {
      running: true,
    });
    assert.match(fs.readFileSync(calls, "utf8"), wanted);
  }
});

for (const [message, cause] of [
  ["Incorrect API key", "sign_in"],
  ["Session not found", "forgotten"],
  ["The model broke", "model"],
]) {
  onProtocol("acp", `only a spent process is replaced: ${cause}`, async ({ fake, session }) => {
    const { sent, turn } = await beginTurn(session, fake);
    turn.say("So");
    turn.fail(message);
    assertMatches(await session.ended(sent), { error: { cause } });
    fake.echo();
    await session.completes(await session.send("Again"), "echo: Again");
    const { conversation } = session.created;
    assertMatches(await session.get(), { conversation, generation: cause === "model" ? 1 : 2 });
  });
}

onEachProtocol("a reboot during a launch holds the message", async ({ berth, fake, session }) => {
  fake.echo();
  await session.run("Hello");
  await berth.reboot();
  const resume = fake.hold(fake.methods.resume);
  const sent = await session.send("Later");
  await resume.arrived();
  await berth.reboot();
  assertMatches(await session.ended(sent), { outcome: "lost" });
  assertMatches(await session.get(), { status: "parked", held: 1 });
  assert.deepEqual(fake.prompts, ["Hello"]);
});

scenario("stray output ahead of the protocol is passed over, or shown", async (berth) => {
  const fake = await berth.fake("acp", { name: "inner" });
  for (const [name, line] of [
    ["banner", `printf '\\033]0;nvm\\007Now using node'; exec ${fake.command.join(" ")}`],
    ["prompt", "printf 'Update? [y/N]'; exit 3"],
  ]) {
    berth.configure(`agents.${name}`, { protocol: "acp", command: ["sh", "-c", line] });
  }
  await berth.create({ name: "banner" });
  await assert.rejects(berth.create({ name: "prompt" }), /Update\? \[y\/N\]/);
});

onEachProtocol("a call that never ran does not read completed", async ({ fake, session }) => {
  const { sent, turn } = await beginTurn(session, fake);
  turn.command("never");
  turn.edit("/a", "one", "two");
  const denied = turn.command("denied");
  const asked = denied.ask();
  await session.decide(await session.nextAsk(), "deny");
  await asked.decision();
  if (fake.protocol === "acp") denied.finish("The user said no");
  turn.say("All done");
  turn.end();
  const { items } = await session.completes(sent);
  assert.deepEqual(
    items.map(({ status }) => status),
    ["interrupted", "interrupted", "declined", "completed"],
  );
});
