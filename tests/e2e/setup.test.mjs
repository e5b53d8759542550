// What a new worktree is given, and whose commands run in it.

import assert from "node:assert/strict";
import fs from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { BERTH } from "../support/berth.mjs";
import { assertMatches } from "../support/match.mjs";
import { ended } from "../support/processes.mjs";
import { inRepository } from "../support/repository.mjs";
import { Terminal } from "../support/terminal.mjs";
import { eventually } from "../support/wait.mjs";

const pidIn = (file) =>
  eventually("a pid", () => fs.existsSync(file) && Number(fs.readFileSync(file)));

inRepository("a worktree gets the named ignored files, and its submodules", async (given) => {
  const { berth, sh, create } = given;
  sh("git init -q; echo inner > inner; git add .; git commit -qm Inner", berth.folder("library"));
  sh(`git submodule -q add ../library library; printf '.env*\\nkeys/\\nbuilt\\n' > .gitignore
      printf '\\357\\273\\277.env*\\r\\n!.env.prod\\r\\nkeys/\\r\\nloose\\r\\n' > .worktreeinclude
      git add .; git commit -qm More; rm -rf ../library
      mkdir keys; touch .env .env.prod keys/one built loose; chmod 600 .env`);
  const session = await create("topic");
  const { cwd } = session.created;
  assert.equal(
    sh("git status --porcelain --ignored; cat library/inner; stat -c %a .env", cwd),
    "!! .env\n!! keys/\ninner\n600\n",
  );
  assertMatches(await session.close(), { worktree: { kept: null } });

  const other = await create("other");
  sh("echo KEY=mine > .env", other.created.cwd);
  assertMatches(await other.close(), { worktree: { kept: /\.env/ } });
});

inRepository("setup runs before the first turn, and teardown at the close", async (given) => {
  const { berth, fake, sh, create, commands } = given;
  const told = await commands(`[worktree]
setup = 'echo port $BERTH_PORT; echo $BERTH_PORT > built'
teardown = 'cp built "$BERTH_CHECKOUT/../torn"'\n`);
  assert.match(told.stdout, /setup:\n.*echo port.*teardown:\n.*cp built/s);
  const session = await create("topic");
  const { cwd, worktree } = session.created;
  const sent = await session.send("Begin");
  const turn = await fake.nextTurn();
  assert.equal(sh("cat built", cwd), `${worktree.port}\n`);
  assert.equal(fake.process.env.BERTH_PORT, `${worktree.port}`);
  turn.end();
  await session.completes(sent);
  assert.match((await berth.cli(["log", "1"])).stdout, new RegExp(`port ${worktree.port}`));

  const busy = createServer().listen(worktree.port + 13, "127.0.0.1");
  const { port } = (await create("other")).created.worktree;
  busy.close();
  assert.ok(Math.abs(port - worktree.port) >= 10 && port !== worktree.port + 10, `${port}`);
  assertMatches(await session.close(), { worktree: { kept: null } });
  assert.equal(sh("cat ../torn"), `${worktree.port}\n`);
});

inRepository("a setup that fails holds the message, and is tried again", async (given) => {
  const { berth, fake, sh, commands } = given;
  await commands(`[worktree]\nsetup = 'echo no luck; test -e "$BERTH_CHECKOUT/../mended"'\n`);
  fake.echo();
  assertMatches(await berth.cli(["run", fake.name, "--worktree", "Fix the parser!"]), {
    status: 1,
  });
  const session = await berth.session(1);
  assertMatches(await session.reaches("idle"), {
    held: 1,
    worktree: { branch: /^fix-the-parser-\w+$/ },
  });
  assert.match((await berth.cli(["log", "1"])).stdout, /no luck.*exited with status 1/s);
  assert.deepEqual(fake.turns.items, []);
  sh("touch ../mended");
  await session.call("queue/resume");
  await session.event("turn.ended", { outcome: "completed" });
});

inRepository("Stop ends a setup, and a kill begins it anew", async (given) => {
  const { berth, fake, create, commands } = given;
  const file = join(berth.root, "pid");
  await commands(`[worktree]\nsetup = 'setsid sleep 600 & echo $! > ${file}; wait'\n`);
  const session = await create("topic");
  const first = await pidIn(file);
  assert.match((await berth.cli(["ls"])).stdout, / setup /);
  fs.rmSync(file);
  await berth.killDaemon();
  await berth.connect();
  await ended(first);
  const second = await pidIn(file);
  assertMatches(await berth.cli(["stop", "1"]), { stdout: "The setup has ended.\n" });
  await ended(second);

  fs.rmSync(file);
  const sent = await session.send("Begin");
  const third = await pidIn(file);
  await session.stop();
  await ended(third);
  assertMatches(await session.ended(sent), { outcome: "interrupted" });
  assert.deepEqual(fake.turns.items, []);
});

inRepository("commands need the user's trust, anew after an edit", async (given) => {
  const { berth, fake, sh, create, commands } = given;
  const ran = () => fs.existsSync(join(berth.root, "ran"));
  await commands(`[worktree]\nsetup = "true"\n`);
  sh(`printf '[worktree]\\nsetup = "touch ${berth.root}/ran"\\n' > .berth.toml`);
  const session = await create("topic");
  assertMatches(await session.run("Begin"), { error: { message: /changed since.*berth trust/ } });

  for (const how of ["", "env -u BERTH_KEEPER setsid -w"]) {
    const line = `${how} ${BERTH} trust ${berth.cwd}`;
    assertMatches(await fake.process.run(["sh", "-c", line], berth.env), {
      stderr: /an agent cannot give trust/,
    });
  }
  assert.equal(ran(), false);
  await Terminal.with(berth, async (terminal) => {
    terminal.run(`berth new ${fake.name} --worktree`);
    await terminal.shows(`touch ${berth.root}/ran`);
    await terminal.shows("[y/N]");
    assert.equal(ran(), false);
    terminal.type("y");
    await terminal.exits(0);
  });
  await eventually("the setup", ran);
});

inRepository("a mistake in .berth.toml is named with its line", async ({ berth, fake }) => {
  for (const [text, stderr] of [
    ["[worktree]\n\nsetpu = 'make'", /\.berth\.toml, line 3: worktree\.setpu is not a setting/],
    ["[land]\ncheck = ['make']", /line 2: land\.check must be a string/],
    ["[land]\ncheck = make", /line 2: /],
  ]) {
    fs.writeFileSync(join(berth.cwd, ".berth.toml"), text);
    assertMatches(await berth.cli(["trust"]), { status: 1, stderr });
    assertMatches(await berth.cli(["new", fake.name, "--worktree"]), { status: 1, stderr });
  }
});

inRepository("--base chooses where the branch starts and lands", async (given) => {
  const { berth, fake, sh } = given;
  sh("git branch stable; echo two > file; git commit -qam Two");
  const session = await berth.createByCli(fake, "--base", "stable", "--worktree");
  assertMatches(session.created.worktree, { base: "stable", branch: /^task-/ });
  assert.equal(sh("cat file", session.created.cwd), "one\n");
  const refused = await berth.cli(["new", fake.name, "--worktree", "--base", "nowhere"]);
  assertMatches(refused, { status: 1, stderr: /the base nowhere is no commit/ });
  assertMatches(await berth.cli(["new", fake.name, "--base", "stable"]), { status: 2 });
});

inRepository("an added folder has a worktree, a diff and a rewind, and lands", async (given) => {
  const { berth, fake, sh, work } = given;
  const library = berth.folder("library");
  sh("git init -qb main; echo old > inner; git add .; git commit -qm Inner", library);
  const session = await berth.createByCli(fake, "--worktree", "both", "--add-dir", "../library");
  const [added] = session.created.addDirs;
  assert.equal(sh("git branch --show-current", added), "both\n");
  await work(session, `echo two > file; echo new > ${added}/inner`);
  assert.ok(fake.turns.items[0].text.includes(added));
  assertMatches(await berth.json(["diff", "1"]), {
    files: [{ path: "file" }, { path: "../library/inner" }],
  });
  fs.writeFileSync(
    join(berth.root, "patch"),
    (await berth.cli(["diff", "1", "--dir", library])).stdout,
  );
  sh("git apply --check ../patch", library);

  await work(session, `echo wrong > ${added}/inner`);
  await berth.json(["rewind", "1", "--files-only"]);
  await berth.json(["land", "1"]);
  assert.equal(sh("cat file ../library/inner"), "two\nnew\n");
  await session.close();
  assert.deepEqual([fs.existsSync(added), sh("git branch", library)], [false, "* main\n"]);
});

inRepository("a fork has a worktree of its own, with the parent's work", async (given) => {
  const { berth, sh, work } = given;
  const fake = await berth.fake("codex");
  fake.handle("thread/fork", (call) => call.process.dialect.serve("thread/start", call));
  const parent = await berth.createByCli(fake, "--worktree", "topic");
  await work(
    parent,
    "echo two > file; git commit -qam Two; echo three > file; echo new > new",
    fake,
  );
  await work(parent, "rm new; echo later > later", fake);
  const fork = await berth.session((await berth.json(["fork", "1", "--at", "t1"])).id);
  const { cwd } = fork.created;
  const state = "git log -1 --format=%s; ls; cat file";
  assert.equal(sh(state, cwd), "Two\nfile\nnew\nthree\n");
  assert.equal(sh(state, parent.created.cwd), "Two\nfile\nlater\nthree\n");

  sh("git add .; git commit -qm Three", cwd);
  await berth.json(["rm", "1", "--discard"]);
  assertMatches(await fork.close(), { worktree: { kept: null } });
  await berth.json(["restore", "2"]);
  assert.equal(sh(state, cwd), "Three\nfile\nnew\nthree\n");
});
