// No known frame crashes the daemon, so these write the record that such a crash leaves.

import assert from "node:assert/strict";
import fs from "node:fs";
import { assertMatches } from "../support/match.mjs";
import { beginTurn, onProtocol } from "../support/scenario.mjs";

async function restartAfterCrashes(berth, session, offsets) {
  await berth.killDaemonAndKeepAway();
  const lines = offsets.map((offset) => `${session.id}.1 ${offset}\n`);
  fs.writeFileSync(berth.file("crashes"), lines.join(""));
  await berth.connect();
}

onProtocol("acp", "a frame that crashed the daemon twice costs its turn alone", async (context) => {
  const { berth, fake, session } = context;
  const otherFake = await berth.fake("acp", { name: "other" });
  const other = await berth.create(otherFake);
  const poisoned = await beginTurn(session, fake);
  const healthy = await beginTurn(other, otherFake);
  await restartAfterCrashes(berth, session, [900, 900]);

  const error = { cause: "internal", message: /crashed twice on one frame/ };
  assertMatches(await session.ended(poisoned.sent), { outcome: "failed", error });
  healthy.turn.say("Unharmed");
  healthy.turn.end();
  await other.completes(healthy.sent, "Unharmed");
});

onProtocol("acp", "crashes on different frames are blamed on nobody", async (context) => {
  const { berth, fake, session } = context;
  const { sent, turn } = await beginTurn(session, fake);
  await restartAfterCrashes(berth, session, [900, 950]);

  turn.end();
  await session.completes(sent);
  assert.equal(fake.processes.items.length, 1);
});
