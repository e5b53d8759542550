// From a session's worktree to its base branch.

import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { assertMatches } from "../support/match.mjs";
import { inRepository } from "../support/repository.mjs";
import { beginTurn } from "../support/scenario.mjs";
import { Terminal } from "../support/terminal.mjs";
import { eventually } from "../support/wait.mjs";

const check = (line) => `[land]\ncheck = '${line}'\n`;
const appears = (file) => eventually(file, () => fs.existsSync(file));
const hook = (name, line) =>
  `printf '#!/bin/sh\\n%s\\n' '${line}' > .git/hooks/${name}; chmod +x .git/hooks/${name}`;

inRepository("land commits, merges, checks and moves the base", async (given) => {
  const { berth, sh, create, work, commands } = given;
  await commands(`[worktree]\nsetup = "touch built"\n${check("cat mine theirs")}`);
  const session = await create("topic");
  await work(session, "echo mine > mine");
  sh(`echo theirs > theirs; git add .; git commit -qm Theirs; echo dirty > file; touch loose
      ${hook("commit-msg", 'echo Hooked >> "$1"')}`);
  const landed = await berth.cli(["land", "1", "-m", "Add mine", "--id", "key"]);
  assertMatches(landed, {
    status: 0,
    stdout: "topic has landed on main.\n",
    stderr: /mine\n.*theirs/,
  });
  assert.equal(sh("cat mine; git status --porcelain"), "mine\n M file\n?? loose\n");
  assert.match(sh("git log --format='%an %B' -- mine"), /^berth Add mine\nHooked/);
  const again = await berth.json(["land", "1", "-m", "Add mine", "--id", "key"]);
  assertMatches(again, {
    outcome: "landed",
    replayed: true,
    commit: sh("git rev-parse main").trim(),
  });

  assertMatches(await berth.cli(["close", "1"]), { stdout: /and so is its branch topic/ });
  assert.deepEqual([fs.existsSync(session.created.cwd), sh("git branch")], [false, "* main\n"]);
  await berth.json(["restore", "1"]);
  await work(session, "echo more > mine; git commit -qam More");
  await session.close();
  assert.equal(sh("git show topic:mine"), "more\n");
});

inRepository(
  "a squash is one signed commit, also on a base that is not checked out",
  async (given) => {
    const { berth, sh, create, work } = given;
    const session = await create("topic");
    await work(session, "for n in a b; do touch $n; git add .; git commit -qm $n; done; touch c");
    sh(`git checkout -qb elsewhere; ssh-keygen -qN '' -t ed25519 -f ../key
      git config gpg.format ssh; git config user.signingKey ${berth.root}/key; git config commit.gpgSign true`);
    await berth.json(["land", "1", "--squash", "-m", "All three"]);
    assert.equal(sh("git log --format=%s main; ls"), "All three\nOne\nfile\n");
    assert.match(sh("git cat-file commit main"), /BEGIN SSH SIGNATURE/);
    assertMatches(await session.close(), { worktree: { kept: null, branchRemoved: true } });
  },
);

inRepository(
  "a failed check, a conflict and the user's work leave the base alone",
  async (given) => {
    const { berth, sh, create, work, commands } = given;
    await commands(check("echo looking; ! test -e bad"));
    const session = await create("topic");
    const { cwd } = session.created;
    async function refuses(stderr) {
      const before = sh("git rev-parse main; git status --porcelain --ignored; cat *");
      assertMatches(await berth.cli(["land", "1"]), { status: 1, stderr });
      assert.equal(sh("git rev-parse main; git status --porcelain --ignored; cat *"), before);
      assert.equal(sh("git status --porcelain", cwd), "");
    }
    await work(session, "touch bad; echo mine > file");
    await refuses(/looking.*not landed: the check .* exited with status 1/s);
    await work(session, "rm bad; echo forced > built; git add -f built");
    sh("echo theirs > file; echo precious > built");
    await refuses(/uncommitted work .* in the way: built, file/);
    sh("git commit -qam Theirs");
    await refuses(/topic conflicts with main in file/);
    await work(session, "git reset -q --hard main; echo '# none' > .berth.toml; touch bad");
    await refuses(/exited with status 1/);
    await work(session, `printf '[land]\\ncheck = "true"' > .berth.toml`);
    await refuses(/changed since you trusted them/);
    assertMatches(await session.close(), { worktree: { branchRemoved: undefined } });
    assert.match(sh("git branch"), /topic/);
  },
);

inRepository("two that pass alone do not break the base together", async (given) => {
  const { berth, sh, create, work, commands } = given;
  const go = join(berth.root, "go");
  await commands(check(`until test -e ${go}; do sleep 0.05; done; ! test -e a -a -e b`));
  const [first, second] = [await create("a"), await create("b")];
  await work(first, "touch a");
  await work(second, "touch b");
  const one = berth.spawn(["land", "1"]);
  await one.prints("Running the check");
  const two = berth.spawn(["land", "2"]);
  await two.prints("Waiting for another landing");
  fs.writeFileSync(go, "");
  assert.deepEqual([(await one.done()).status, (await two.done()).status], [0, 1]);
  assert.equal(sh("ls"), "a\nfile\n");
});

inRepository("--fix turns to the agent, three times at most", async (given) => {
  const { berth, fake, sh, create, work, commands } = given;
  await commands(check("echo it needs good; test -e good"));
  const session = await create("topic");
  await work(session, "echo mine > file");
  const hopeless = berth.spawn(["land", "1", "--fix"]);
  for (let n = 0; n < 3; n++) (await fake.nextTurn()).end();
  assertMatches(await hopeless.done(), { status: 1 });
  assert.equal(fake.turns.items.length, 4);

  sh("echo theirs > file; git commit -qam Theirs");
  const landing = berth.spawn(["land", "1", "--fix"]);
  for (const [told, script] of [
    [/conflicts with main in file/, "git merge main || echo both > file"],
    [/it needs good/, "touch good"],
  ]) {
    const turn = await fake.nextTurn();
    assert.match(turn.text, told);
    sh(script, session.created.cwd);
    await berth.killDaemon();
    turn.end();
  }
  assertMatches(await landing.done(), { status: 0 });
  assert.equal(sh("cat file good"), "both\n");
});

inRepository("Ctrl-C stops a landing, and a turn refuses one", async (given) => {
  const { berth, fake, sh, create, commands } = given;
  await commands(check("echo begun; sleep 600"));
  const session = await create("topic");
  const { sent, turn } = await beginTurn(session, fake);
  assertMatches(await berth.cli(["land", "1"]), { status: 1, stderr: /is working/ });
  sh("touch new", session.created.cwd);
  turn.end();
  await session.completes(sent);
  await Terminal.with(berth, async (terminal) => {
    terminal.type("berth land 1");
    await terminal.shows("│ begun");
    terminal.press("C-c");
    await session.event("landing.ended", { outcome: "stopped" });
  });
  assert.equal(sh("ls"), "file\n");
  await berth.create(fake);
  assertMatches(await berth.cli(["land", "2"]), { status: 1, stderr: /no worktree/ });
});

for (const point of ["pre-commit", "pre-merge-commit", "check", "post-merge"]) {
  inRepository(`a landing that is killed at ${point} happens once`, async (given) => {
    const { berth, sh, create, work, commands } = given;
    const [reached, go] = ["reached", "go"].map((name) => join(berth.root, name));
    const pause = `touch ${reached}; until test -e ${go}; do sleep 0.05; done`;
    await commands(check(point === "check" ? pause : "true"));
    const session = await create("topic");
    await work(session, "touch mine");
    sh("touch theirs; git add .; git commit -qm Theirs");
    // Only the base's own move is of interest after a merge.
    if (point !== "check")
      sh(hook(point, point === "post-merge" ? `test -d .git || exit 0; ${pause}` : pause));
    const landing = berth.spawn(["land", "1", "--squash", "-m", "Mine"]);
    await appears(reached);
    await berth.killDaemon();
    await berth.connect();
    fs.writeFileSync(go, "");
    assertMatches(await landing.done(), { status: 0 });
    assert.equal(
      sh("git log --format=%s; git status --porcelain"),
      "Mine\nTheirs\nCommands\nOne\n",
    );
    assert.equal(sh("find .git -name '*.lock' -o -name MERGE_HEAD"), "");
    assertMatches(await session.close(), { worktree: { kept: null, branchRemoved: true } });
  });
}

inRepository("--pr pushes the branch, and shows the address", async (given) => {
  const { berth, fake, sh, work } = given;
  const bin = berth.folder("bin");
  sh(
    `git init -q --bare ../remote; git remote add origin ${berth.root}/remote; git push -q origin main`,
  );
  fs.writeFileSync(
    join(bin, "gh"),
    `#!/bin/sh\nprintf '%s|' "$@" > ${bin}/said; echo https://example.com/pull/7\n`,
    { mode: 0o755 },
  );
  const env = { PATH: `${bin}:${berth.env.PATH}` };
  const session = await berth.createByCli({ name: fake.name, env }, "--worktree", "topic");
  await work(session, "touch mine");
  assertMatches(await berth.cli(["land", "1", "--pr", "-m", "Title\n\nBody"]), {
    status: 0,
    stdout: /https:\/\/example.com\/pull\/7\n/,
  });
  assert.equal(
    sh("cat ../bin/said"),
    "pr|create|--base|main|--head|topic|--title|Title|--body|Body|",
  );
  assert.equal(
    sh("git -C ../remote log --format=%s topic; git log --format=%s"),
    "Title\nOne\nOne\n",
  );

  sh("echo 'echo Sign in first >&2; exit 4' > ../bin/gh; sed -i '1i #!/bin/sh' ../bin/gh");
  assertMatches(await berth.cli(["land", "1", "--pr"]), {
    status: 1,
    stderr: /is pushed.*Sign in first/,
  });
  await session.close();
  assert.match(sh("git branch"), /topic/);
});
