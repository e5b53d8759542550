// Tests that begin in a git repository with one commit.

import { execFileSync } from "node:child_process";
import { scenario } from "./scenario.mjs";

/** `body` gets the repository in `berth.cwd`, `fake`, `sh(script, cwd)`, and `create(branch, cwd)`. */
export function inRepository(name, body) {
  scenario(name, async (berth) => {
    const sh = (script, cwd = berth.cwd) =>
      execFileSync("sh", ["-ec", script], { cwd, env: berth.env, encoding: "utf8", stdio: "pipe" });
    sh(`git config --global user.name berth; git config --global user.email berth@localhost
        git config --global protocol.file.allow always
        git init -qb main; echo one > file; echo built > .gitignore; git add .; git commit -qm One`);
    const fake = await berth.fake("acp");
    await body({
      berth,
      fake,
      sh,
      create: (branch, cwd = berth.cwd) =>
        berth.createByCli(fake, "--worktree", branch, "--cwd", cwd),
    });
  });
}
