// An ACP agent may resend only the end of a command's output, again and again.

import { approveAll, CopilotClient, RuntimeConnection } from "@github/copilot-sdk";
import assert from "node:assert/strict";
import { BERTH_COPILOT } from "../support/copilot-sdk.mjs";
import { Editor } from "../support/editor.mjs";
import { beginTurn, onProtocol } from "../support/scenario.mjs";
import { Terminal } from "../support/terminal.mjs";
import { eventually } from "../support/wait.mjs";

const lines = (count, line = (n) => `Line ${n} é\n`) =>
  Array.from({ length: count }, (_, n) => line(n)).join("");

/** Begins a turn with one command. `report` sends a text as its output. */
async function beginCommand({ session, fake }) {
  const { sent, turn } = await beginTurn(session, fake);
  const call = { toolCallId: sent.message, kind: "execute", rawInput: { command: "make" } };
  turn.update("tool_call", { ...call, status: "in_progress" });
  const report = (text, status = "in_progress") => {
    const content = [{ type: "content", content: { type: "text", text } }];
    turn.update("tool_call_update", { toolCallId: sent.message, status, content });
  };
  return { sent, turn, report };
}

/** Gives the item's final text, and the bytes of its events. */
async function stream(context, texts) {
  const { sent, turn, report } = await beginCommand(context);
  for (const text of texts.slice(0, -1)) report(text);
  report(texts.at(-1), "completed");
  turn.end();
  await context.session.completes(sent);
  const events = await context.session.events();
  const { data } = events.findLast(({ type }) => type === "item.completed");
  const own = events.filter((event) => event.data.item === data.item);
  return { text: data.text, bytes: JSON.stringify(own).length };
}

/** `note` gets how much is left out. An output of bytes may be cut within a character. */
function windowsOn(output, { size, step, note = () => "" }) {
  return Array.from({ length: Math.ceil(output.length / step) }, (_, n) => {
    const end = Math.min((n + 1) * step, output.length);
    const start = Math.max(end - size, 0);
    return `${start > 0 ? note(start) : ""}${output.slice(start, end)}`;
  });
}

onProtocol("acp", "only the new part of a window is stored", async (context) => {
  const output = lines(14_000);
  assert.ok(output.length > 160_000);
  const windows = windowsOn(output, { size: 30_000, step: 800, note: () => "...\n\n" });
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

onProtocol("acp", "a window may have any head and foot", async (context) => {
  const output = lines(3000);
  const wide = lines(1500, (n) => `${n} 日本語😀\n`);
  const same = lines(1000, (n) => (n % 100 === 0 ? `${n}\n` : "日本語😀\n"));
  const shape = { size: 4000, step: 201 };
  const fenced = (text) => `\`\`\`sh\n${text.trimEnd()}\n\`\`\`\n`;
  const plain = windowsOn(output, shape);
  const cases = {
    "torn characters": [windowsOn(Buffer.from(wide), shape), wide],
    "torn characters that repeat": [windowsOn(Buffer.from(same), { size: 4000, step: 1001 }), same],
    "a count": [windowsOn(output, { ...shape, note: (n) => `[${n} omitted]\n` }), output],
    dots: [windowsOn(output, { ...shape, note: () => "..." }), output],
    "a small one": [windowsOn(output, { size: 500, step: 300, note: () => "truncated\n" }), output],
    "a fence": [plain.map(fenced), fenced(output)],
    "a note in a fence": [
      windowsOn(output, { size: 2000, step: 20, note: () => "[truncated]\n" })
        .slice(0, 200)
        .map(fenced),
      fenced(output.slice(0, 4000)),
    ],
    "a fence around all": [windowsOn(output, { ...shape, size: 1e6 }).map(fenced), fenced(output)],
    "a status": [
      plain.map((text, n) => `${text}\n[${n}]\nbuilding`),
      `${output}\n[${plain.length - 1}]\nbuilding`,
    ],
    "a burst in a fence": [plain.filter((_, n) => n < 50 || n > 66).map(fenced), fenced(output)],
    "a count that is longer than the first step": [
      windowsOn(output.slice(0, 2200), {
        size: 2000,
        step: 5,
        note: (n) => `(${n} earlier)\n`,
      }).slice(398),
      output.slice(0, 2200),
    ],
    "a status half as long as the window": [
      [
        ...windowsOn(output, { size: 300, step: 100 }).map(
          (text, n) => text + `${n % 10}`.repeat(250),
        ),
        output.slice(-300),
      ],
      output,
    ],
    "all of it, trimmed": [[...plain, output.trimEnd()], output.trimEnd()],
    "its end, trimmed": [[...plain, plain.at(-1).trimEnd()], output.trimEnd()],
  };
  for (const [name, [texts, whole]] of Object.entries(cases)) {
    const { text, bytes } = await stream(context, texts);
    assert.ok(text === whole, name);
    assert.ok(bytes < 4 * Buffer.byteLength(whole) + 700 * texts.length, `${name}: ${bytes} bytes`);
  }
});

onProtocol(
  "acp",
  "a display that is drawn again is no window, nor a line a foot",
  async (context) => {
    const endsWithTheLast = async (texts) =>
      assert.equal((await stream(context, texts)).text, texts.at(-1));
    const [rule, output] = [`${"=".repeat(70)}\n`, lines(300)];
    await endsWithTheLast([1, 2, 3].map((n) => `${rule}${n}% done\n${rule}`));
    await endsWithTheLast([`Compiling\n${output}`, `Done\n${output}`]);
    await endsWithTheLast([`Running...\n${output}`, `Exit 1\n${output}More`]);
    await endsWithTheLast(
      [1, 2, 3].map((n) => `...\n${lines(20, (at) => `${at} ${at === n ? "busy" : "idle"}\n`)}`),
    );
    await endsWithTheLast([`9%\n${output}`, `10%\n${output}More`]);
    await endsWithTheLast([output, `Exit code 0\n${output}More`]);

    const passes = lines(400, () => "ok\n");
    const texts = [output, `${output.slice(-100)}${passes}FAIL\n`, passes];
    assert.equal((await stream(context, texts)).text, `${output}${passes}FAIL\n…\n${passes}`);
  },
);

onProtocol("acp", "an end that keeps changing is shown, and outlives a kill", async (context) => {
  const { berth, session } = context;
  const { sent, turn, report } = await beginCommand(context);
  const open = async () => (await session.call("entry/read")).entries.at(-1).item;
  async function building(count) {
    const whole = `${lines(count)}[${count}] building`;
    report(whole);
    await eventually("the status", async () => {
      const item = await open();
      return item?.tail && item.text + item.tail === whole;
    });
    return whole;
  }
  report(`${lines(200)}[200] building`);
  await building(300);
  await Terminal.with(berth, async (terminal) => {
    terminal.run("berth attach 1");
    await terminal.shows("[300] building");
    await building(400);
    await terminal.shows("[400] building");
  });
  await berth.killDaemon();
  const editor = await Editor.start(berth, ["acp", "--agent", context.fake.name], {});
  await editor.request("session/load", { sessionId: session.id, cwd: berth.cwd, mcpServers: [] });
  const connection = RuntimeConnection.forStdio({ path: BERTH_COPILOT });
  const program = new CopilotClient({ connection, env: berth.env, workingDirectory: berth.cwd });
  const outputs = [];
  let whole;
  try {
    const onEvent = ({ data }) => outputs.push(data.partialOutput);
    await program.resumeSession(session.id, { onPermissionRequest: approveAll, onEvent });
    whole = await building(500);
    await eventually("the program", () => outputs.includes(whole));
    whole = await building(2000);
    const end = await eventually("the end of a long output", () =>
      outputs.find((output) => output?.endsWith(whole.slice(-1000))),
    );
    assert.ok(whole.endsWith(end) && Buffer.byteLength(end) <= 16 * 1024);
  } finally {
    await program.forceStop();
  }
  await eventually("the editor", () =>
    editor.updates.items.some(({ content }) => content?.[0]?.content?.text === whole),
  );
  await editor.close();
  await berth.killDaemon();
  turn.end();
  await session.completes(sent);
  const { item } = (await session.call("entry/read")).entries.find((entry) => entry.item);
  assert.deepEqual([item.text, item.tail], [whole, undefined]);
});
