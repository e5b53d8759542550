// An SDK program, built with ThreadSanitizer, on the real daemon and the real agents.

import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { hostTool, say } from "../support/model/script.mjs";
import { BIN, REPOSITORY } from "../support/paths.mjs";
import { BUILTIN, CODEX } from "../support/real-agents.mjs";
import { withEachRealAgent, withRealAgents } from "../support/scenario.mjs";
import { Feed } from "../support/wait.mjs";

const DRIVER = join(REPOSITORY, "build/tsan/test/sdk_driver");

/** Starts tests/sdk/driver.cc on `agent`. It finds berthd on PATH, and starts it. */
async function drive(berth, agent) {
  assert.ok(fs.existsSync(DRIVER), "build it: cmake --preset tsan && cmake --build --preset tsan");
  const env = { ...agent.env, PATH: `${agent.env.PATH}:${BIN}` };
  const child = berth.spawn([agent.name], { program: DRIVER, env });
  const feeds = {};
  const feed = (what) => (feeds[what] ??= new Feed());
  createInterface({ input: child.stdout }).on("line", (line) => {
    const [[what, value]] = Object.entries(JSON.parse(line));
    feed(what).push(value);
  });
  const exited = new Promise((resolve) => child.on("close", resolve));
  const died = async () => assert.fail(`exit ${await exited}: ${child.output.stderr}`);
  const driver = {
    feed,
    tell: (command) => child.stdin.write(`${command}\n`),
    next: (what) => Promise.race([feed(what).next(`the driver's next ${what}`), died()]),
    run(text) {
      driver.tell(`send ${text}`);
      return driver.next("reply");
    },
    async finish() {
      child.stdin.end();
      const { status, stderr } = await child.done();
      assert.deepEqual({ status, stderr }, { status: 0, stderr: "" });
    },
  };
  driver.session = await berth.session(await driver.next("session"));
  return driver;
}

const offers = (request, name) => JSON.stringify(request.body).includes(`The driver's ${name}`);

withEachRealAgent("an SDK program's tools run, stop and change", async (context) => {
  const { berth, row, agent, model } = context;
  const driver = await drive(berth, agent);
  model.on("Look", [hostTool("lookup", { key: "tide" })], [say("Found")]);
  assert.equal(await driver.run("Look"), "Found");
  assert.ok(offers(await model.sees("The value of tide"), "lookup"));
  assert.deepEqual(driver.feed("approval").items, ["lookup"]);
  assert.equal(await driver.next("ran"), "lookup");

  model.on("Block", [hostTool("hold", { key: "late" })]);
  driver.tell("send Block");
  assert.equal(await driver.next("ran"), "hold");
  driver.tell("abort");
  assert.equal(await driver.next("reply"), "interrupted");
  await driver.next("cancelled");
  model.on("Again", [say("Still here")]);
  assert.equal(await driver.run("Again"), "Still here");

  driver.tell("tools fresh");
  const fixed = row.name === CODEX.name;
  assert.equal(await driver.next("tools"), fixed ? "unsupported" : "set");
  const [kept, gone] = fixed ? ["lookup", "fresh"] : ["fresh", "lookup"];
  model.on("Once more", [hostTool(kept, { key: "moon" })], [say("Changed")]);
  assert.equal(await driver.run("Once more"), "Changed");
  const last = await model.sees("The value of moon");
  assert.deepEqual([offers(last, kept), offers(last, gone)], [true, false]);
  assert.ok(last.history.every(({ text }) => !text.includes("The value of late")));
  await driver.finish();
});

withRealAgents(
  [BUILTIN],
  "bad arguments reach no handler; a throw fails the call",
  async (context) => {
    const { berth, row, agent, model } = context;
    const driver = await drive(berth, agent);
    const calls = [hostTool("lookup", { key: 7 }), hostTool("explode", { key: "k" })];
    const ending = [say("Ending"), hostTool("finish", { key: "k" })];
    model.on("Work", ...calls.map((call) => [call]), ending, [say("Past the end")]);
    assert.equal(await driver.run("Work"), "Ending");
    await model.sees("The handler exploded");
    assert.deepEqual(driver.feed("ran").items, ["explode", "finish"]);
    assert.deepEqual(driver.feed("approval").items, []);

    const other = row.models[1].name;
    driver.tell(`model ${other}`);
    assert.equal(await driver.next("model"), other);
    driver.tell("history");
    const history = await driver.next("history");
    assert.ok(history[0] === "Work" && history.includes("Ending"), String(history));
    await driver.finish();
  },
);

withRealAgents([BUILTIN], "an SDK program does not notice kill -9", async (context) => {
  const { berth, agent, model } = context;
  const driver = await drive(berth, agent);
  model.on("Block", [hostTool("hold", { key: "tide" })], [say("Sur", "vived")]);
  await berth.killDaemon();
  driver.tell("send Block");
  await driver.next("ran");
  await berth.killDaemon();
  driver.tell("release");
  assert.equal(await driver.next("reply"), "Survived");
  await model.sees("The value of tide");

  await driver.session.reaches("idle");
  const events = await driver.session.events();
  const seen = driver.feed("seq");
  await seen.find("the listener to catch up", (seq) => seq === events.at(-1).seq);
  const accepted = events.filter(({ type }) => type === "message.accepted");
  assert.equal(accepted.length, 1);
  const since = Math.min(seen.items[0], accepted[0].seq);
  const stored = events.map(({ seq }) => seq).filter((seq) => seq >= since);
  assert.deepEqual(seen.items, stored);
  assert.deepEqual(driver.feed("ran").items, ["hold"]);
  await driver.finish();
});
