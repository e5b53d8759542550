import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { assertMatches } from "../support/match.mjs";
import { scenario } from "../support/scenario.mjs";
import { patiently } from "../support/wait.mjs";

/** `body` gets a repository in `berth.cwd`, `sh(script, cwd)`, and `create(branch)`. */
function inRepository(name, body) {
  scenario(name, async (berth) => {
    const sh = (script, cwd = berth.cwd) =>
      execFileSync("sh", ["-ec", script], { cwd, env: berth.env, encoding: "utf8", stdio: "pipe" });
    sh(`git config --global user.name berth; git config --global user.email berth@localhost
        git init -qb main; echo one > file; echo built > .gitignore; git add .; git commit -qm One`);
    const fake = await berth.fake("acp");
    await body({
      berth,
      fake,
      sh,
      create: (branch) => berth.createByCli(fake, "--worktree", branch),
    });
  });
}

inRepository("a worktree is handed back and made again, and its diff applies", async (context) => {
  const { berth, sh, create } = context;
  const session = await create("fix/it");
  const { cwd } = session.created;
  assert.equal(sh("git branch --show-current", cwd), "fix/it\n");
  sh("echo two > file; git commit -qam Two; echo new > 'né w'", cwd);
  const { stdout } = await berth.cli(["diff", "1"]);
  assert.match(stdout, /-one\n\+two.*\+new/s);
  assert.equal(sh("git status --porcelain --no-renames | cut -c1-2", cwd), "??\n");
  fs.writeFileSync(join(berth.root, "patch"), stdout);
  sh("git apply --check ../patch");

  sh("git add .; git commit -qm Three --amend", cwd);
  assertMatches(await berth.cli(["close", "1"]), { stdout: /worktree is removed/ });
  assert.deepEqual(
    [fs.existsSync(cwd), sh("cat file; git show fix/it:file")],
    [false, "one\ntwo\n"],
  );
  assertMatches(await berth.json(["diff", "1"]), { diff: stdout });
  assertMatches(await session.call("session/restore"), { cwd, status: "idle" });
  assert.equal(sh("cat file", cwd), "two\n");
  await session.call("session/delete");
  assert.deepEqual([fs.existsSync(cwd), sh("git branch --list 'fix/*'")], [false, "  fix/it\n"]);
});

inRepository("a worktree that could lose anything is kept, with the reason", async (context) => {
  const { berth, sh, create } = context;
  const detach = "git checkout -q --detach; git commit -q --allow-empty -m Stray";
  const cases = [
    ["echo two > file", /changed files, such as file/],
    ["git config status.showUntrackedFiles no; touch new", /untracked files/],
    ["touch built", /ignored files/],
    ["git update-index --assume-unchanged file; echo two > file", /overlook/],
    [detach, /on no branch/],
    [`${detach}; git checkout -q -`, /on no branch/],
    [
      "git commit -q --allow-empty -m Two; GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi HEAD~",
      /unfinished rebase/,
    ],
    [
      `${detach}; git checkout -q -; git merge -q --no-ff --no-commit 'HEAD@{1}'`,
      /unfinished merge/,
    ],
    ["git worktree lock .", /a check failed/],
    ["echo junk > $(git rev-parse --git-dir)/index", /a check failed/],
  ];
  for (const [n, [script, kept]] of cases.entries()) {
    const session = await create(`branch-${n}`);
    sh(script, session.created.cwd);
    assertMatches(await session.close(), { status: "closed", worktree: { kept } });
    assert.ok(fs.existsSync(join(session.created.cwd, "file")), script);
  }
  assertMatches(await berth.cli(["show", "1"]), { stdout: /changed files/ });
  assert.deepEqual(await berth.json(["prune", "--older-than", "0s"]), []);
  const { cwd, worktree } = await berth.json(["restore", "1"]);
  assert.deepEqual([sh("cat file", cwd), worktree.kept], ["two\n", null]);
});

const DETACH = "git checkout -q --detach";
const BACK = "git checkout -q -";
const BY_PLUMBING = "$(git commit-tree -p HEAD -m Stray 'HEAD^{tree}')";

for (const [what, script, kept] of [
  ["a file in a submodule that is not initialized", "echo work > lib/new.c", /lib\/new\.c/],
  ["a repository in a tracked folder", "git -C src init -q", /src\/\.git/],
  [
    "a line that a filter hides from git",
    "echo output >> src/notebook; git add src/notebook",
    /src\/notebook/,
  ],
  [
    "a submodule's own commit",
    `git -c protocol.file.allow=always submodule -q update --init
     git -C lib commit -q --allow-empty -m Inner; git submodule -q deinit -f lib`,
    /submodule/,
  ],
  ["a revert", `${DETACH}; git revert --no-edit HEAD; ${BACK}`, /on no branch/],
  ["a cherry-pick", `${DETACH}; git cherry-pick -x side; ${BACK}`, /on no branch/],
  ["a merge", `${DETACH}; git merge -q --no-ff -m Both side; ${BACK}`, /on no branch/],
  ["a commit made by plumbing", `${DETACH} ${BY_PLUMBING}; ${BACK}`, /on no branch/],
  ["a ref of its own", `git update-ref refs/worktree/mine ${BY_PLUMBING}`, /on no branch/],
  ["only ORIG_HEAD", `git update-ref ORIG_HEAD ${BY_PLUMBING}`, /on no branch/],
  ["a commit with a tag", `${DETACH} ${BY_PLUMBING}; git tag safe; ${BACK}`, null],
  ["a rebased branch", "git commit -q --allow-empty -m Mine; git rebase -q side", null],
  ["a stash", "echo two > file; git stash -q", null],
]) {
  inRepository(`a worktree with ${what} is ${kept ? "kept" : "removed"}`, async (context) => {
    const { sh, create } = context;
    sh(`git init -q ../lib; git -C ../lib commit -q --allow-empty -m Lib
        git -c protocol.file.allow=always submodule -q add ../lib lib
        git config filter.strip.clean 'sed /output/d'; mkdir src; echo input > src/notebook
        printf 'notebook filter=strip\n*.bat eol=crlf\n' > .gitattributes; ln -s file link
        printf 'a\r\n' > '"odd\n\\.bat'; git add .; git commit -qm Two
        git checkout -qb side; touch aside; git add .; git commit -qm Side; git checkout -q main`);
    const session = await create("work");
    sh(script, session.created.cwd);
    assertMatches(await session.close(), { worktree: { kept } });
    assert.equal(fs.existsSync(session.created.cwd), kept !== null);
  });
}

inRepository(
  "a worktree stays for another session that works in it",
  async ({ berth, fake, create }) => {
    const owner = await create("shared");
    await berth.create(fake, { cwd: owner.created.cwd });
    assertMatches(await owner.close(), { worktree: { kept: /another open session/ } });
  },
);

inRepository("a creation that fails leaves no session and no worktree", async (context) => {
  const { berth, fake, sh } = context;
  for (const [params, message] of [
    [{ worktree: "main" }, /already (checked out|used)/],
    [{ worktree: "--force" }, /no branch named/],
    [{ worktree: "ok", cwd: berth.folder("plain") }, /not a git repository/],
  ]) {
    await assert.rejects(berth.create(fake, params), message);
  }
  fake.handle(fake.methods.start, ({ refuse }) => refuse("Not today"));
  await assert.rejects(berth.create(fake, { worktree: "ok" }), /Not today/);
  assert.deepEqual(
    [await berth.json(["ls", "--all"]), sh("git worktree list | wc -l")],
    [[], "1\n"],
  );
});

inRepository("a slow checkout blocks nothing, and outlasts the daemon", async (context) => {
  const { berth, fake, sh } = context;
  const pipe = join(berth.root, "hold");
  sh(
    `echo 'file filter=slow' > .git/info/attributes; mkfifo ${pipe}
      git config filter.slow.smudge 'cat ${pipe} -'`,
  );
  const creating = berth.spawn(["new", fake.name, "--worktree", "slow", "--json"]);
  const hold = await patiently("the checkout", fs.promises.open(pipe, "w"));
  await berth.killDaemon();
  await berth.create(fake);
  assertMatches(await berth.call("session/get", { session: 1 }), { status: "starting" });
  await hold.close();
  const { cwd } = JSON.parse((await creating.done()).stdout);
  assert.equal(sh("cat file", cwd), "one\n");
  assert.equal(sh("git worktree list | wc -l"), "2\n");
});

inRepository("diff works with no worktree, and with no repository", async ({ berth, fake, sh }) => {
  await berth.create(fake);
  sh("echo two > file");
  assertMatches(await berth.json(["diff", "1"]), { source: "git", diff: /-one\n\+two/ });
  const plain = await berth.create(fake, { cwd: berth.folder("plain") });
  await plain.send("Edit");
  const turn = await fake.nextTurn();
  turn.update("tool_call", {
    toolCallId: "e",
    kind: "edit",
    status: "completed",
    content: [{ type: "diff", path: "/f", oldText: "a\n", newText: "b\n" }],
  });
  await plain.event("item.completed");
  assertMatches(await berth.json(["diff", "2"]), { source: "edits", diff: /-a\n\+b/ });
});
