import assert from "node:assert/strict";
import { assertMatches } from "../support/match.mjs";
import { isAlive } from "../support/processes.mjs";
import { beginTurn, onEachProtocol, onProtocol } from "../support/scenario.mjs";

const MIB = 1 << 20;

onEachProtocol("junk from an agent does not end the turn", async ({ session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  const { process } = fake;
  turn.say("Before ");
  process.write('npm WARN deprecated\n\n\r\n{"broken":\n[]\n42\nnull\n{}\n\0\0\0\n');
  process.send({ method: "future/notification", params: { anything: 1 } });
  process.send({ id: "never-asked", result: {} });
  for (const method of ["session/update", "item/started", "item/agentMessage/delta"]) {
    for (const params of [undefined, null, 7, [], { update: 7, item: 7, delta: 7 }]) {
      process.send({ method, params });
    }
  }
  process.write(turn.textLine("after").replace("{", '{"futureField":{"a":[1]},'));
  turn.end();
  await session.completes(sent, "Before after");
});

onEachProtocol("an unknown request gets an error reply", async ({ fake }) => {
  const reply = await fake.process.request("future/request", {}).reply();
  assertMatches(reply, { error: { code: -32601 } });
});

onEachProtocol("bad text becomes U+FFFD", async ({ session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  const bytes = Buffer.from(turn.textLine("a?b "));
  bytes[bytes.indexOf("?")] = 0xff;
  fake.process.write(bytes);
  turn.say("c\ud83dd ", "\u{1f600}\0");
  await session.streamed("\0");
  await session.stop();
  assertMatches(await session.ended(sent), { text: "a\ufffdb c\ufffdd \u{1f600}\0" });
});

onEachProtocol("a 20 MB frame arrives whole", async ({ session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  const text = "0123456789".repeat(2_000_000);
  turn.say(text);
  turn.end();
  await session.completes(sent, text);
});

onEachProtocol("a frame that is too deep fails its turn alone", async ({ session, fake }) => {
  const { sent } = await beginTurn(session, fake);
  fake.process.write(`${'{"a":'.repeat(100_000)}\n`);
  assertMatches(await session.ended(sent), { outcome: "failed", error: { cause: "too_large" } });
  fake.echo();
  await session.completes(await session.send("Next"), "echo: Next");
});

onEachProtocol("an oversized frame fails its turn alone", async ({ session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  const [head, tail] = turn.textLine("HERE").split("HERE");
  fake.process.write(head);
  fake.process.fill(65 * MIB);
  fake.process.write(tail);

  assertMatches(await session.ended(sent), { outcome: "failed", error: { cause: "too_large" } });
  fake.echo();
  await session.completes(await session.send("Next"), "echo: Next");
});

onProtocol(
  "acp",
  "text that nears the limit continues in a new item",
  async ({ session, fake }) => {
    const { sent, turn } = await beginTurn(session, fake);
    const chunks = [..."abcdefghij"].map((letter) => letter.repeat(5 * MIB));
    for (const chunk of chunks) await turn.say(chunk);
    turn.end();
    const { items } = await session.completes(sent, chunks.join(""));
    assert.equal(items.length, 2);
  },
);

onProtocol("acp", "a flood of asks is denied past the limit", async ({ session, fake }) => {
  const { turn } = await beginTurn(session, fake);
  const requests = Array.from({ length: 257 }, (_, n) => turn.command(`job ${n}`).ask());
  assert.equal(await requests.at(-1).decision(), "deny");
  assertMatches(await session.get(), { asks: 256 });
});

onProtocol(
  "acp",
  "an agent that never starts holds up nobody",
  async ({ berth, session, fake }) => {
    const stuck = await berth.fake("codex");
    const launch = stuck.hold("initialize");
    const creating = assert.rejects(berth.create(stuck, { name: "stuck" }), { kind: /./ });
    await launch.arrived();

    fake.echo();
    await session.completes(await session.send("Hello"));
    assertMatches(await berth.call("session/get", { session: "stuck" }), { status: "starting" });
    await berth.call("session/close", { session: "stuck" });
    await creating;
    assert.equal(isAlive(stuck.process.pid), false);
  },
);

onProtocol("acp", "an agent that never reads holds up nobody", async ({ berth, session, fake }) => {
  const deaf = await berth.fake("codex");
  const blocked = await berth.create(deaf);
  await deaf.process.stopReading();
  await blocked.send("x".repeat(8 * MIB));

  fake.echo();
  await session.completes(await session.send("Hello"));
  assertMatches(await blocked.stop(), { outcome: "interrupted" });
});

onProtocol("acp", "agent text cannot drive the terminal", async ({ berth, session, fake }) => {
  const hostile = "\x1b]0;title\x07\x1b[2K\rshown\x9b1m\u202e";
  const { turn } = await beginTurn(session, fake);
  turn.say(`text ${hostile}`);
  turn.command(`rm -r precious ${hostile}`).ask();
  assert.ok((await session.nextAsk()).detail.includes(hostile), "the API stays exact");

  for (const args of [["asks"], ["log", session.id]]) {
    const { stdout } = await berth.cli(args);
    assert.match(stdout, /rm -r precious .*shown/);
    const controls = [..."\x1b\x07\r\x9b\u202e"].filter((control) => stdout.includes(control));
    assert.deepEqual(controls, []);
  }
});
