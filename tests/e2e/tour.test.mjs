import assert from "node:assert/strict";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { BIN, REPOSITORY } from "../support/berth.mjs";
import { scenario } from "../support/scenario.mjs";

scenario("the tour survives both kills, says it is scripted, and cleans up", async (berth) => {
  const scratch = berth.folder("tour");
  const env = { TMPDIR: scratch, PATH: `${dirname(process.execPath)}:${berth.env.PATH}` };
  const program = join(REPOSITORY, "scripts/tour");
  const { status, stdout, stderr } = await berth.cli([BIN], { program, env });

  assert.equal(status, 0, stdout + stderr);
  assert.match(stdout, /The agent here is scripted/);
  const [, killed, successor] = stdout.match(/Daemon (\d+) got kill -9.*Daemon (\d+) took over/);
  assert.notEqual(killed, successor);
  const journal = stdout.slice(stdout.indexOf("$ berth log"));
  assert.match(journal, /agent (\d+), and in the middle of this sentence the daemon.*agent \1,/);
  assert.match(journal, /Your approval reached me/);
  assert.deepEqual([...fs.readdirSync(scratch), ...fs.readdirSync(berth.home)], []);
});
