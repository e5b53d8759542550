// An ACP agent may resend only the end of a command's output, again and again.

import assert from "node:assert/strict";
import { beginTurn, onProtocol } from "../support/scenario.mjs";

const lines = (count, line = (n) => `Line ${n} é\n`) =>
  Array.from({ length: count }, (_, n) => line(n)).join("");

/** Gives the item's final text, and the bytes of the turn's events. */
async function stream({ session, fake }, texts) {
  const { sent, turn } = await beginTurn(session, fake);
  const report = (kind, status, text) => {
    const content = [{ type: "content", content: { type: "text", text } }];
    turn.update(kind, { toolCallId: sent.message, kind: "execute", status, content });
  };
  report("tool_call", "in_progress", texts[0]);
  for (const text of texts.slice(1, -1)) report("tool_call_update", "in_progress", text);
  report("tool_call_update", "completed", texts.at(-1));
  turn.end();
  await session.completes(sent);
  const events = await session.events();
  const { data } = events.findLast(({ type }) => type === "item.completed");
  return { text: data.text, bytes: JSON.stringify(events).length };
}

function windowsOn(output, { size, step, note = "" }) {
  return Array.from({ length: Math.ceil(output.length / step) }, (_, n) => {
    const end = Math.min((n + 1) * step, output.length);
    return end <= size ? output.slice(0, end) : note + output.slice(end - size, end);
  });
}

onProtocol("acp", "only the new part of a window is stored", async (context) => {
  const output = lines(14_000);
  assert.ok(output.length > 160_000);
  const windows = windowsOn(output, { size: 30_000, step: 800, note: "...\n\n" });
  const last = `...output truncated...\n\nFull output saved to: /x\n\n${output.slice(-50_000)}`;
  const { text, bytes } = await stream(context, [...windows, last]);
  assert.ok(text === output);
  assert.ok(bytes < 2e6, `${bytes} bytes`);
});

onProtocol("acp", "windows on output that repeats, skips or is rewritten", async (context) => {
  const gives = async (texts, whole) => assert.equal((await stream(context, texts)).text, whole);
  const repeating = lines(2000, (n) => (n % 150 === 0 ? `${n}\n` : "ok\n"));
  await gives(windowsOn(repeating, { size: 1200, step: 100 }), repeating);

  const output = lines(300);
  const [first, second] = [output.slice(0, 1000), output.slice(500, 1500)];
  await gives([first, `\uFFFD${second}`], output.slice(0, 1500));
  await gives([first, second, output], output);
  const { text } = await stream(context, [first, second, "Far ahead"]);
  assert.equal(text.replace(/\n?\n…\n/, "|"), `${output.slice(0, 1500).trimEnd()}|Far ahead`);
  await gives([`10%\n${output}`, `20%\n${output}`], `20%\n${output}`);
});
