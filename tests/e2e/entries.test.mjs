// entry/read: the folded transcript, in pages from the newest back.

import assert from "node:assert/strict";
import { assertMatches } from "../support/match.mjs";
import { beginTurn, onProtocol } from "../support/scenario.mjs";

const gist = ({ message, item, ask, notice, end }) =>
  (message && `> ${message.text} (${message.state})`) ??
  (item && `${item.command ?? item.text} (${item.status ?? "open"})`) ??
  (ask && `? ${ask.resolution?.decision ?? "open"}`) ??
  notice?.text ??
  end.outcome;

async function pagesOf(session, limit) {
  const pages = [await session.call("entry/read", { limit })];
  while (pages[0].more) {
    pages.unshift(await session.call("entry/read", { limit, before: pages[0].entries[0].seq }));
  }
  return pages.map(({ entries }) => entries);
}

onProtocol("codex", "pages of any size make the same transcript", async ({ session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake, "First");
  const queued = await session.send("Draft");
  await session.call("message/edit", { message: queued.message, text: "Second" });
  const withdrawn = await session.send("Never");
  await session.call("message/withdraw", { message: withdrawn.message });
  const long = turn.command("long");
  long.ask();
  const ask = await session.nextAsk();
  for (const name of ["a", "b", "c"]) turn.command(name).finish();
  await session.event("item.completed", { command: "c" });
  await session.decide(ask, "allow");
  const steer = await session.send("Steer", { delivery: "steer" });
  await session.event("message.changed", { message: steer.message, state: "delivered" });
  long.finish();
  turn.say("Done");
  turn.end();
  await session.completes(sent);
  const next = await fake.nextTurn();
  next.say("So ", "far");
  await session.streamed("far");
  await session.send("Third");

  const whole = await session.call("entry/read");
  assert.deepEqual(whole.entries.map(gist), [
    "> First (delivered)",
    "long (completed)",
    "? allow",
    ...["a", "b", "c"].map((name) => `${name} (completed)`),
    "> Steer (delivered)",
    "Done (completed)",
    "completed",
    "> Second (delivered)",
    "So far (open)",
  ]);
  assertMatches(whole, { more: false, waiting: [{ text: "Third", state: "queued" }] });
  for (const limit of [1, 2, 3, 5]) {
    const pages = await pagesOf(session, limit);
    assert.deepEqual(pages.flat(), whole.entries);
    assert.ok(pages.slice(1).every((page) => page.length === limit));
  }
});

onProtocol("acp", "a page can have only the end of a long text", async ({ session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  turn.say(`${"é".repeat(100_000)}end`);
  turn.end();
  await session.completes(sent);
  const { entries } = await session.call("entry/read", { maxTextBytes: 7 });
  assertMatches(entries[1], { cut: true, item: { text: "ééend" } });
});
