// How long a checkpoint delays a turn in a large repository, beside `git status` there.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { withBerth } from "./berth.mjs";
import { figure, table } from "./report.mjs";
import { median, repeat, timeOf, timeOfProgram } from "./measure.mjs";

const FILES = 50_000;
const CHANGED = 10;
const ROUNDS = 21;
const IGNORED = ["node_modules/", "/build", "*.o", "*.py[cod]", ".env*", "**/cache/*.tmp"];

const pathOf = (n) => `src/part${n % 50}/module${n % 2500}/file${n}.c`;

function makeRepository(options) {
  for (let n = 0; n < FILES; n++) {
    const path = join(options.cwd, pathOf(n));
    fs.mkdirSync(join(path, ".."), { recursive: true });
    fs.writeFileSync(path, `int value${n};\n`.repeat(50));
  }
  fs.writeFileSync(join(options.cwd, ".gitignore"), IGNORED.join("\n"));
  fs.writeFileSync(join(options.cwd, ".env"), "");
  const script = `git init -q; git -c core.bigFileThreshold=1 add .
                  git -c gc.auto=0 -c user.name=a -c user.email=a commit -qm a
                  sleep 1; git status; sync`;
  execFileSync("sh", ["-ec", script], options);
}

export const checkpoint = (report) =>
  withBerth(async (berth) => {
    const cwd = join(berth.root, "project");
    const options = { cwd, env: { HOME: berth.root, PATH: "/usr/bin:/bin" } };
    makeRepository(options);
    const client = await berth.connect();
    await client.call("event/subscribe", {});
    let session;
    // From a send until the message goes to the agent.
    const delay = async () => {
      const ended = client.events("turn.ended");
      const time = await timeOf(() =>
        Promise.all([client.events("message.changed"), client.prompt([session], "1")]),
      );
      await ended;
      return time;
    };
    const first = await timeOf(async () => {
      session = (await client.call("session/create", { agent: "bench", ...options })).id;
      await delay();
    });
    const rounds = await repeat(ROUNDS, async (round) => {
      for (let n = 0; n < CHANGED; n++)
        fs.appendFileSync(join(cwd, pathOf(n * 4999)), `${round}\n`);
      return { theirs: timeOfProgram(["/usr/bin/git", "status"], options), ours: await delay() };
    });
    const [ours, theirs] = ["ours", "theirs"].map((side) => median(rounds.map((one) => one[side])));
    const measure = "A checkpoint of 50,000 files, ten changed";
    report.ratio(measure, { ours, theirs, unit: "ms", beside: "`git status`", most: 1.5 });
    report.tables.push(
      table(["50,000 files", "Time"], [["A new session's first turn", figure(first / 1000, "s")]]),
    );
  });
