import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { BIN, REPOSITORY } from "../support/berth.mjs";
import { scenario } from "../support/scenario.mjs";

scenario("the tour survives both kills, says it is scripted, and cleans up", async (berth) => {
  const scratch = berth.folder("tour");
  const env = { TMPDIR: scratch };
  const program = join(REPOSITORY, "scripts/tour");
  const { status, stdout, stderr } = await berth.cli([BIN], { program, env });

  assert.equal(status, 0, stdout + stderr);
  assert.match(stdout, /The model here is scripted/);
  const [, killed, successor] = stdout.match(/Daemon (\d+) got kill -9.*Daemon (\d+) took over/);
  assert.notEqual(killed, successor);
  const journal = stdout.slice(stdout.indexOf("$ berth log"));
  const { rules } = JSON.parse(fs.readFileSync(`${program}.json`));
  assert.ok(journal.includes(rules[0].replies[0].text), journal);
  assert.match(journal, /The sum is 5.*Both approvals reached me/s);
  assert.deepEqual([...fs.readdirSync(scratch), ...fs.readdirSync(berth.home)], []);
});
