import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { assertMatches } from "../support/match.mjs";
import { inRepository } from "../support/repository.mjs";
import { beginTurn } from "../support/scenario.mjs";
import { patiently } from "../support/wait.mjs";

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
  [
    "a file in a submodule that is not initialized",
    "rm lib/.git; echo work > lib/new.c",
    /lib\/new\.c/,
  ],
  ["a repository in a tracked folder", "git -C src init -q", /src\/\.git/],
  [
    "a line that a filter hides from git",
    "echo output >> src/notebook; git add src/notebook",
    /src\/notebook/,
  ],
  [
    "a submodule's own commit",
    `git submodule -q update --init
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
        git submodule -q add ../lib lib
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

const hook = (script) =>
  `printf '%s\\n' '${script}' > .git/hooks/post-checkout; chmod +x .git/hooks/post-checkout`;
const WITH_SUBMODULE = "git clone -q . ../lib; git submodule -q add ../lib; git commit -qm Lib";
const KEYED = `'cat "$(git rev-parse --git-dir)/crypt/key" >/dev/null && tr a-z n-za-m'`;

for (const [what, setUp, from = ".", check = "test -e file"] of [
  [
    "a sparse checkout",
    "mkdir a b; touch a/x b/x; git add .; git commit -qm Two; git sparse-checkout set a",
    ".",
    "test -e a/x; test ! -e b",
  ],
  ["a bare repository", "git clone -q --bare . ../bare.git", "../bare.git"],
  [
    "a linked worktree",
    "git worktree add -q ../linked; cd ../linked; touch own; git add .; git commit -qm Own",
    "../linked",
    "test -e own",
  ],
  ["a shallow clone", "git clone -q --depth 1 file://$PWD ../shallow", "../shallow"],
  ["a separate git folder", "git init -q --separate-git-dir ../apart"],
  [
    "a repository with SHA-256",
    "git init -q --object-format=sha256 ../new; cd ../new; touch file; git add .; git commit -qm A",
    "../new",
  ],
  ["a repository with no commit", "git init -q ../new", "../new", 'test "$(ls -A)" = .git'],
  ["a repository with a submodule", WITH_SUBMODULE],
  ["a submodule", WITH_SUBMODULE, "lib"],
  [
    "a filter with a key in .git",
    `mkdir .git/crypt; touch .git/crypt/key; git config filter.crypt.required true
     git config filter.crypt.clean ${KEYED}; git config filter.crypt.smudge ${KEYED}
     echo 'secret filter=crypt' > .gitattributes; echo plain > secret; git add .; git commit -qm Two`,
    ".",
    "grep -q plain secret; touch secret; git diff --quiet",
  ],
  ["autocrlf", "git config core.autocrlf true", ".", "test $(wc -c < file) = 5"],
  [
    "files that a checkout leaves changed",
    `printf 'a\\r\\n' > crlf; git add .; git commit -qm Two; echo '* text' > .gitattributes
     git add .gitattributes; git commit -qm Three; git config filter.x.smudge 'sed s/one/1/'
     echo 'file filter=x' > .git/info/attributes`,
    ".",
    "grep -q 1 file",
  ],
  ["core.ignoreStat", "git config core.ignoreStat true"],
  ["safe.bareRepository", "git config --global safe.bareRepository explicit"],
  ["no reflogs", "git config core.logAllRefUpdates false"],
  [
    "a hook that writes files",
    hook("echo $1 $3 > built; mkdir made; touch made/new; echo hooked >> file"),
    ".",
    "grep -qx '00* 1' built",
  ],
  [
    "a hook that fetches submodules",
    `${WITH_SUBMODULE}; ${hook("git submodule -q update --init")}`,
    ".",
    "test -e lib/file; git status",
  ],
]) {
  inRepository(`a worktree is made, and removed if untouched: ${what}`, async (context) => {
    const { berth, sh, create } = context;
    sh(setUp);
    const session = await create("work", join(berth.cwd, from));
    const { cwd } = session.created;
    for (const round of ["made", "made again"]) {
      await session.call("session/restore");
      assert.equal(sh(`git branch --show-current; (${check}) >&2`, cwd), "work\n", round);
      assertMatches(await session.call("session/diff"), { diff: "" });
      assertMatches(await session.close(), { worktree: { kept: null } });
      assert.equal(fs.existsSync(cwd), false);
    }
    assert.deepEqual(await session.events("notice"), []);
    assert.equal(sh("git worktree list | grep -c state/ || :", join(berth.cwd, from)), "0\n");
  });
}

inRepository("what a hook wrote keeps a worktree only once it is changed", async (context) => {
  const { sh, create } = context;
  sh(hook("mkdir built; echo a > built/env"));
  const [committed, edited] = [await create("committed"), await create("edited")];
  sh("echo two > file; git commit -qam Two", committed.created.cwd);
  sh("echo b > built/env", edited.created.cwd);
  assertMatches(await committed.close(), { worktree: { kept: null } });
  assertMatches(await edited.close(), { worktree: { kept: /ignored files/ } });
});

inRepository("a session starts in the same subfolder of its worktree", async (context) => {
  const { berth, sh, create } = context;
  sh("mkdir -p apps/web apps/new; touch apps/web/page; git add .; git commit -qm Two");
  const session = await create("fix/it", join(berth.cwd, "apps/web"));
  const { cwd, worktree } = session.created;
  assert.match(worktree.folder, /\/work-fix-it-1-\w+$/);
  assert.equal(cwd, `${worktree.folder}/apps/web`);
  sh("echo two > ../../file; git commit -qam Two", cwd);
  assertMatches(await session.call("session/diff"), { diff: /^diff --git a\/file / });
  assertMatches(await session.close(), { worktree: { kept: null } });
  assert.equal(fs.existsSync(worktree.folder), false);
  assertMatches(await session.call("session/restore"), { cwd });
  assertMatches((await create("new", join(berth.cwd, "apps/new"))).created, { cwd: /apps\/new$/ });
});

inRepository(
  "a hook that fails is a notice, and a checkout that fails leaves nothing",
  async (context) => {
    const { berth, fake, sh, create } = context;
    sh(hook("echo No luck; exit 1"));
    await (await create("hooked")).event("notice", { text: /post-checkout.*No luck/ });
    sh(`echo 'file filter=x' > .git/info/attributes
      git config filter.x.smudge false; git config filter.x.required true`);
    await assert.rejects(berth.create(fake, { worktree: "filtered" }), /smudge filter x failed/);
    assert.equal(sh("git branch --list filtered; git worktree list | wc -l"), "2\n");
    assert.equal(fs.readdirSync(berth.file("worktrees")).length, 1);
  },
);

inRepository("a worktree follows its repository and its branch", async (context) => {
  const { berth, fake, sh, create } = context;
  sh("git clone -q . ../old");
  const session = await create("first", join(berth.root, "old"));
  const { cwd } = session.created;
  const { sent, turn } = await beginTurn(session, fake);
  sh("git checkout -qb second", cwd);
  turn.end();
  await session.completes(sent);
  assertMatches(await session.get(), { worktree: { branch: "second" } });
  sh("git branch -m third; touch dirty", cwd);
  assertMatches(await session.close(), { worktree: { branch: "third", kept: /untracked/ } });

  sh(`mv ../old ../new; git -C ../new worktree repair; rm ${cwd}/dirty`);
  await session.call("session/restore");
  assertMatches(await session.close(), { worktree: { kept: null } });
  sh("git -C ../new branch -m third fourth");
  assertMatches(await session.call("session/restore"), { worktree: { branch: "fourth" } });
});

inRepository("a name means the branch, or the remotes' if they agree", async (context) => {
  const { berth, fake, sh, create } = context;
  sh(`git clone -q . ../far; cd ../far; git commit -q --allow-empty -m Far; git branch same; git branch split
      git clone -q --mirror . ../other; git branch -f split HEAD~; cd ../work
      git remote add origin ../far; git remote add other ../other; git fetch -q --all
      git tag tagged; git tag both; git branch both other/same; git tag same`);
  const far = sh("git rev-parse other/same");
  for (const [branch, commit] of [
    ["same", far],
    ["both", far],
    ["tagged", sh("git rev-parse HEAD")],
  ]) {
    const { cwd } = (await create(branch)).created;
    assert.equal(
      sh("git symbolic-ref HEAD; git rev-parse HEAD", cwd),
      `refs/heads/${branch}\n${commit}`,
    );
  }
  assert.equal(sh("git config branch.same.remote"), "origin\n");
  await assert.rejects(berth.create(fake, { worktree: "split" }), /which split is meant/);
  sh("git config checkout.defaultRemote other");
  assert.equal(sh("git rev-parse HEAD", (await create("split")).created.cwd), far);
});

inRepository("doctor lists kept worktrees, and --discard removes them", async (context) => {
  const { berth, sh, create } = context;
  const folders = [];
  for (const branch of ["closed", "removed", "open", "erased"]) {
    folders.push((await create(branch)).created.cwd);
    sh("touch work", folders.at(-1));
  }
  await berth.json(["close", "1"]);
  await berth.json(["rm", "2"]);
  const kept = async () =>
    JSON.parse((await berth.cli(["doctor", "--json"])).stdout).filter(
      ({ check }) => check === "worktree",
    );
  const findings = await kept();
  assertMatches(findings, [
    { detail: /untracked/, remedy: /berth close 1 --discard/ },
    { detail: /session is removed/ },
  ]);
  sh(findings[1].remedy.split("run: ")[1]);
  for (const words of [
    ["close", "1"],
    ["close", "3"],
    ["rm", "4"],
  ]) {
    assertMatches(await berth.cli([...words, "--discard"]), { stdout: /worktree is removed/ });
  }
  assert.deepEqual([await kept(), folders.filter(fs.existsSync)], [[], []]);
  await berth.json(["restore", "3"]);
  sh("touch work", folders[2]);
  assertMatches(await berth.json(["close", "3"]), { worktree: { kept: /untracked/ } });
});
