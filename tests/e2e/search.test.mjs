// The search index changes how long a search takes, and never what it finds.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { onProtocol } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";

const ODD = ['a"b', "OR NOT", "f(x)*", "100%_", "漢字", "ÉCOLE", "q", "Zz", "tab\tbed"];
const QUERIES = [...ODD, "école", "col", "字", '"', "z", "filler", "ler-7 fil", "absent", "abcabd"];
// Into the index's second block.
const FILLERS = 66_000;

const sql = (berth, file, script) =>
  execFileSync(
    "sqlite3",
    [
      "-cmd",
      ".timeout 5000",
      `file:${berth.file(file)}?mode=${file === "search.db" ? "ro" : "rw"}`,
      script,
    ],
    { stdio: "pipe", encoding: "utf8" },
  );

/** Adds events to session 1, of which every hundredth has words. */
async function addFillers(berth, count, word = "filler") {
  await berth.stopDaemon();
  sql(
    berth,
    "journal.db",
    `INSERT INTO events (time, session, type, data)
     SELECT ${Date.now()}, 1, iif(value % 100, 'item.started', 'item.completed'),
            json_object('item', 'f', 'kind', 'text', 'status', 'completed', 'text', '${word}-' || value)
     FROM generate_series(1, ${count})`,
  );
}

const search = (berth, text, more) => berth.call("history/search", { text, ...more });

async function indexed(berth) {
  await eventually("the index to be whole", async () => {
    await search(berth, "absent");
    const { seq } = await berth.call("hello");
    try {
      return (
        Number(sql(berth, "search.db", "SELECT sum(through - block * 65536) FROM blocks")) === seq
      );
    } catch (error) {
      assert.match(
        String(error.stderr),
        /unable to open|no such table|not a database|malformed|locked|I\/O/,
      );
      return false;
    }
  });
}

/** The fillers are no part of a turn, so the journal is neither followed nor verified. */
function withTwoSessions(name, body) {
  onProtocol("acp", name, async ({ berth, fake, session }) => {
    fake.echo();
    const other = await berth.create(fake);
    for (const each of [session, other]) await each.run(`${ODD.join(" ")} abc bca cab abd`);
    await other.run("Unforgettable");
    await session.close();
    await other.close();
    berth.call = async (method, params = {}) => {
      if (berth.pidsOf("berthd").length === 0) await berth.json(["daemon", "start"]);
      const client = await berth.client();
      return client.call(method, params).finally(() => client.close());
    };
    berth.verify = () => berth.stopDaemon();
    await body({ berth, fake, other });
  });
}

withTwoSessions(
  "the index finds what a scan finds, and drops a removed session",
  async (context) => {
    const { berth, other } = context;
    const all = async () => {
      const found = [];
      for (const text of QUERIES) {
        for (const session of [undefined, 2]) found.push(await search(berth, text, { session }));
      }
      return found;
    };
    const ofFillers = (_, n) => /ler/.test(QUERIES[n >> 1]);
    const scanned = await all();
    assert.equal(fs.existsSync(berth.file("search.db")), false);
    await addFillers(berth, FILLERS);
    await indexed(berth);
    assert.equal(fs.statSync(berth.file("search.db")).mode & 0o777, 0o600);
    const others = (found) => found.filter((...row) => !ofFillers(...row));
    assert.deepEqual(others(await all()), others(scanned));
    assert.deepEqual(
      (await search(berth, "FILLER", { limit: 1000 })).hits.map(({ snippet }) => snippet),
      Array.from({ length: FILLERS / 100 }, (_, n) => `filler-${FILLERS - 100 * n}`),
    );

    const gram = Buffer.from("unf").toString("hex");
    const rows = () => sql(berth, "search.db", `SELECT count(*) FROM grams_0('${gram} OR s2')`);
    assert.notEqual(rows(), "0\n");
    await other.call("session/delete");
    await indexed(berth);
    assert.equal(rows(), "0\n");
    assert.equal((await search(berth, "école")).hits.length, 2);
  },
);

withTwoSessions(
  "an index that is damaged, or of another journal, is built anew",
  async (context) => {
    const { berth } = context;
    const count = async (text) => (await search(berth, text, { limit: 1000 })).hits.length;
    await berth.stopDaemon();
    fs.copyFileSync(berth.file("journal.db"), berth.file("older.db"));
    await addFillers(berth, 5000);
    await indexed(berth);

    await berth.stopDaemon();
    const bytes = fs.readFileSync(berth.file("search.db"));
    fs.writeFileSync(berth.file("search.db"), bytes.fill(7, 4096 * 4));
    assert.equal(await count("filler"), 50);
    await indexed(berth);
    assert.equal(sql(berth, "search.db", "PRAGMA quick_check"), "ok\n");

    await berth.stopDaemon();
    fs.copyFileSync(berth.file("older.db"), berth.file("journal.db"));
    await addFillers(berth, 6000, "other");
    assert.deepEqual([await count("other"), await count("filler")], [60, 0]);
    await indexed(berth);
    assert.equal(await count("other"), 60);
  },
);
