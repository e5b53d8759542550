import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { assertMatches } from "../support/match.mjs";
import { inRepository } from "../support/repository.mjs";
import { beginTurn } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";

const pathsIn = ({ diff }) =>
  [...diff.matchAll(/^diff --git .* "?b\/(.*)$/gm)].map(([, path]) => path);
const changed = async (session, params) => pathsIn(await session.call("session/diff", params));
const notices = async (session) => (await session.events("notice")).map(({ data }) => data.text);

/** A turn in which the agent runs `script`. */
async function work({ fake, sh }, session, script) {
  const { sent, turn } = await beginTurn(session, fake);
  sh(script, session.created.cwd);
  turn.end();
  return (await session.completes(sent)).turn;
}

/** What a patch carries of a folder. */
const CONTENTS = `find . -name .git -prune -o \\( -type l -printf '%p -> %l\\n' \\) -o -type f \\
  \\( -perm -100 -printf '%p runs\\n' , -exec cksum {} + \\) | sort | cat -v`;

inRepository("the patch gives the same bytes, whatever the config", async (context) => {
  const { berth, fake, sh } = context;
  sh(`printf 'caf\\351\\n' > latin; printf 'a\\r\\nb\\r\\n' > crlf; printf '\\0\\1' > binary
      echo x | tee becomes-link becomes-folder tool gone 'with space'; seq 50 > moves; mkdir folder
      echo y > folder/in; git add .; git commit -qm Two; echo dirty > file; cp -a . ../copy
      printf '* diff=hide filter=spy\\n' > .git/info/attributes; touch ../spied
      for setting in diff.noprefix=true diff.context=0 diff.external=false color.ui=always \\
        diff.hide.textconv=true core.autocrlf=input "filter.spy.clean=echo >> $PWD/../spied" \\
        "core.fsmonitor=echo >> $PWD/../spied"; do
        git config --global "\${setting%%=*}" "\${setting#*=}"; done`);
  const ownFiles = "find .git -type f -printf '%p %T@\\n' | sort";
  const untouched = sh(ownFiles);
  const session = await berth.create(fake);
  const turn = await work(
    context,
    session,
    `printf 'th\\351\\n' >> latin; printf 'c\\r\\n' >> crlf; printf '\\0\\2' > binary; echo more >> file
     printf '\\377\\376a\\0' > utf16; rm -r becomes-* gone folder; ln -s file becomes-link; touch empty
     mkdir becomes-folder; echo z > becomes-folder/in; echo now > folder; chmod +x tool; mv moves moved
     echo odd > "$(printf 'n\\351\\n"')"; printf end >> 'with space'; echo né > né; echo no > built
     git init -q app; echo inner > app/main.c; head -c 700 /dev/urandom > noise`,
  );
  const { stdout, stderr } = await berth.cli(["diff", "1"]);
  assert.equal(stderr, "");
  assertMatches(await session.call("session/diff", { turn }), { diff: stdout, source: "git" });
  assert.match(stdout, /^ dirty\n\+more$.*^\+né$.*^\+odd$/ms);
  assert.deepEqual([sh(ownFiles), sh("cat ../spied")], [untouched, ""]);
  fs.writeFileSync(join(berth.root, "patch"), stdout);
  sh("rm built ~/.gitconfig; cd ../copy; git apply ../patch");
  assert.equal(sh(CONTENTS, join(berth.root, "copy")), sh(CONTENTS));
});

inRepository("one odd path is named, and costs nothing else", async (context) => {
  const { berth, fake, sh } = context;
  sh("seq 3000000 > long");
  const session = await berth.create(fake);
  await work(
    context,
    session,
    `head -c 30000000 /dev/urandom > large; truncate -s 65M huge; mkfifo pipe; mkdir .GIT
     touch .GIT/x; echo two > file; echo end >> long`,
  );
  await work(context, session, "echo more >> huge");
  const { status, stdout, stderr } = await berth.cli(["diff", "1"]);
  assert.deepEqual([status, pathsIn({ diff: stdout })], [0, ["file", "long"]]);
  assert.match(stderr, /\.GIT\/x .*\n.*huge .*over 64 MiB.\n.*large .*over 16 MiB.\n$/);
  assertMatches(await notices(session), [/leave out huge/]);
});

inRepository("a turn's diff has that turn's changes and nobody else's", async (context) => {
  const { berth, fake, sh } = context;
  const session = await berth.create(fake);
  sh("touch before");
  const first = await work(context, session, "touch first");
  sh("touch between");
  const { turn } = await beginTurn(session, fake);
  sh("touch second");
  assert.deepEqual(await changed(session, { turn: "t2" }), ["second"]);
  await berth.killDaemon();
  sh("touch more");
  turn.end();
  await session.event("turn.ended", {}, { turn: "t2" });
  sh("touch unasked");
  turn.say("By myself");
  await session.event("turn.ended", {}, { turn: "t3" });
  await beginTurn(session, fake);
  sh("touch stopped");
  await session.stop();
  for (const [id, paths] of [
    ["t4", ["stopped"]],
    ["t3", ["unasked"]],
    ["t2", ["more", "second"]],
  ]) {
    assert.deepEqual(await changed(session, { turn: id }), paths);
  }
  assert.deepEqual(pathsIn(await berth.json(["diff", "1", "--turn", first])), ["first"]);
  assert.equal((await changed(session)).length, 7);
  await assert.rejects(changed(session, { turn: "../t1" }), /has no turn/);
  await session.call("session/delete");
  assert.deepEqual(fs.readdirSync(berth.file("checkpoints")), []);
});

for (const [what, setUp, folder, script, paths] of [
  [
    "no repository",
    "mkdir ../plain",
    "../plain",
    "echo o > .gitignore; touch a o",
    [".gitignore", "a"],
  ],
  [
    "no commit yet",
    "git init -q ../new; touch ../new/old",
    "../new",
    "echo a > a; git add .; git commit -qm First; echo b > b",
    ["a", "b"],
  ],
  [
    "a dotfiles repository above it",
    "git init -q ~; echo '*.c' > ~/.gitignore; mkdir ~/.ssh ~/plain",
    "../home/plain",
    "touch a.c ~/.ssh/key",
    ["a.c"],
  ],
  ["a repository that ignores it", "mkdir -p built/in", "built/in", "touch a ../../b", ["a"]],
  ["a repository above it", "mkdir web", "web", "touch a built ../b", ["web/a"]],
  [
    "a submodule",
    "git clone -q . ../lib; git submodule -q add ../lib; git commit -qm Lib",
    ".",
    "echo two > lib/file; touch lib/built",
    ["lib/file"],
  ],
  ["a rule that hides an old file", "touch old", ".", "echo old >> .gitignore", [".gitignore"]],
]) {
  inRepository(`diff in a folder with ${what}`, async (context) => {
    const { berth, fake, sh } = context;
    sh(setUp);
    const session = await berth.create(fake, { cwd: join(berth.cwd, folder) });
    await work(context, session, script);
    assert.deepEqual(await changed(session), paths);
  });
}

const MINE = "sed -i 1s/.*/mine/ list; echo mine > own; git add .; git commit -qm Mine";

for (const [what, script, setUp = ""] of [
  ["a rebase", `${MINE}; git rebase -q main`],
  ["a rebase of the old kind", `${MINE}; git rebase -q --apply main`],
  ["a merge", `${MINE}; git merge -q --no-edit main`],
  ["a merge that is not committed", `${MINE}; git merge -q --no-commit main`],
  ["a pull", `git pull -q --ff-only . main; ${MINE}`],
  ["a pull with a rebase", `${MINE}; git pull -q --rebase . main`],
  [
    "two merges, and one of its own branch",
    `git merge -q main~; git checkout -qb side; ${MINE}; git checkout -q work
     git merge -q --no-ff --no-edit side; git merge -q --no-edit main`,
  ],
  [
    "a pull of its own merged work",
    `${MINE}; git -C "$(git rev-parse --git-common-dir)/.." merge -q --no-edit work; git merge -q main`,
  ],
  [
    "a merge with autocrlf",
    `${MINE}; git merge -q --no-edit main`,
    "git config core.autocrlf true",
  ],
  [
    "a merge with no reflog",
    `${MINE}; git merge -q --no-edit main`,
    "git config core.logAllRefUpdates false",
  ],
]) {
  inRepository(`what ${what} brings in is not in the diff`, async (context) => {
    const { sh, create } = context;
    sh(`seq 20 > list; git add .; git commit -qm List; ${setUp}`);
    const session = await create("work");
    sh(`echo theirs > other; git add .; git commit -qm Other
        sed -i '$s/.*/theirs/' list; git rm -q file; git commit -qam More`);
    const turn = await work(context, session, script);
    const shown = await session.call("session/diff");
    assert.deepEqual(pathsIn(shown), ["list", "own"]);
    assert.doesNotMatch(shown.diff, /theirs/);
    assert.ok((await changed(session, { turn })).includes("other"));
    await session.close();
    assert.deepEqual(await session.call("session/diff"), shown);
  });
}

inRepository(
  "what a person commits to main between turns is not the session's",
  async (context) => {
    const { berth, fake, sh } = context;
    sh("git checkout -qb work");
    const session = await berth.create(fake);
    const commit = (name) => `touch ${name}; git add .; git commit -qm ${name}`;
    await work(context, session, `git checkout -qb side; ${commit("own")}; git checkout -q work`);
    sh(`git checkout -q main; ${commit("other")}; git checkout -q work`);
    await work(context, session, "git merge -q side; git merge -q --no-edit main");
    assert.deepEqual(await changed(session), ["own"]);
  },
);

inRepository(
  "with no git a turn runs, and the diff is what the agent reported",
  async (context) => {
    const { berth, fake } = context;
    const session = await berth.create(fake, { env: { ...berth.env, PATH: berth.folder("none") } });
    const { sent, turn } = await beginTurn(session, fake);
    turn.update("tool_call", {
      toolCallId: "e",
      kind: "edit",
      status: "completed",
      content: [{ type: "diff", path: "/f", oldText: "a\n", newText: "b\n" }],
    });
    turn.end();
    await session.completes(sent);
    assertMatches(await notices(session), [/no checkpoint.*cannot find git/]);
    assertMatches(await berth.json(["diff", "1"]), { source: "edits", diff: /-a\n\+b/ });
    await assert.rejects(changed(session, { turn: "t1" }), /has no checkpoints/);
  },
);

inRepository("a slow checkpoint holds up no Stop, and is taken after a kill", async (context) => {
  const { berth, fake, sh } = context;
  const [bin, hold, held] = [
    berth.folder("bin"),
    ...["hold", "held"].map((name) => join(berth.root, name)),
  ];
  const script = `while [ -e ${hold} ]; do touch ${held}; sleep 0.05; done; exec /usr/bin/git "$@"`;
  fs.writeFileSync(join(bin, "git"), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  const session = await berth.create(fake, { env: { ...berth.env, PATH: `${bin}:/usr/bin` } });
  const { sent, turn } = await beginTurn(session, fake);
  sh(`touch made ${hold}`);
  turn.end();
  await eventually("the checkpoint", () => fs.existsSync(held));
  await berth.killDaemon();
  assertMatches(await session.get(), { status: "working", turn: "t1" });
  fs.rmSync(hold);
  await session.completes(sent);
  assert.deepEqual(await changed(session, { turn: "t1" }), ["made"]);

  sh(`touch ${hold}`);
  await session.send("Waits");
  assertMatches(await session.stop(), { turn: "t2", outcome: "interrupted" });
  fs.rmSync(hold);
  assert.deepEqual(await changed(session, { turn: "t2" }), []);
});

inRepository("a session from before checkpoints begins at a recorded commit", async (context) => {
  const { berth, fake, sh, create } = context;
  const [own, plain] = [await create("work"), await berth.create(fake)];
  await berth.stopDaemon();
  const forget = `UPDATE sessions SET state = json_remove(state, '$.session.checkpoints',
    '$.session.worktree.folder', '$.session.worktree.subfolder')`;
  execFileSync("sqlite3", [berth.file("journal.db"), forget]);
  fs.rmSync(berth.file("checkpoints"), { recursive: true });
  sh("touch other; git add .; git commit -qm Other; echo two > file");
  sh("echo a > a; git add .; git commit -qm A; git rebase -q main; echo b > b", own.created.cwd);
  assert.deepEqual([await changed(own), await changed(plain)], [["a", "b"], ["file"]]);
  await work(context, plain, "echo c > c; git add .; git commit -qm C");
  assert.deepEqual(await changed(plain), ["c", "file"]);
  sh("git add .; git commit -qm B", own.created.cwd);
  assertMatches(await own.close(), { worktree: { kept: null } });
  assert.deepEqual(await changed(own), ["a", "b"]);
});
