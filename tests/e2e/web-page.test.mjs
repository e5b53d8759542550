// The page of `berth web`, in Chromium, against a real daemon.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { REPOSITORY } from "../support/berth.mjs";
import { assertMatches } from "../support/match.mjs";
import { button, field, inBrowser, PHONE, shows, transcript, type } from "../support/page.mjs";
import { beginTurn } from "../support/scenario.mjs";
import { deferred, eventually, patiently } from "../support/wait.mjs";
import { startWeb } from "../support/web.mjs";

inBrowser("a session from its creation to its restoring", async ({ berth, fake, open }) => {
  writeFileSync(join(berth.cwd, "sum.sh"), "2 - 3\n");
  const page = await open();
  await button(page, "Start one").click();
  await page.getByRole("combobox", { name: "Agent" }).selectOption(fake.name);
  await field(page, "Folder").fill(join(berth.root, "missing"));
  await field(page, "Title").fill("First");
  await page.keyboard.press("Enter");
  await shows(page.getByRole("alert"), /missing/);
  await field(page, "Folder").fill("");
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "First" }).waitFor();
  const session = await berth.session(1);

  await field(page, "Message").evaluate(
    (element, bytes) => {
      const clipboardData = new globalThis.DataTransfer();
      clipboardData.items.add(
        new globalThis.File([Uint8Array.from(bytes)], "shot.png", { type: "image/png" }),
      );
      element.dispatchEvent(new globalThis.ClipboardEvent("paste", { clipboardData }));
    },
    [...readFileSync(join(REPOSITORY, "web/static/icon.png"))],
  );
  await page.getByAltText("shot.png").waitFor();
  await type(page, "Fix the sum");
  const turn = await fake.nextTurn();
  assert.ok(turn.params.input.some((part) => /image/i.test(part.type)));
  turn.plan([{ text: "Read it", status: "in_progress" }]);
  turn.command("cat sum.sh").finish("two minus three");
  writeFileSync(join(berth.cwd, "sum.sh"), "2 + 3\n");
  turn.edit(join(berth.cwd, "sum.sh"), "2 - 3", "2 + 3").finish();
  turn.say("It **subtracts**:\n\n```sh\necho");
  await shows(transcript(page).locator("strong"), "subtracts");
  await shows(transcript(page).locator("figure code"), "echo");
  await shows(page.getByRole("region", { name: "Plan" }), "Read it");
  await shows(transcript(page).locator(".added"), "+2 + 3");
  assert.equal(await page.getByText("two minus three").count(), 0);
  await transcript(page).getByText("cat sum.sh").click();
  await shows(page, "two minus three");

  await type(page, "Mind the sign", "Control+Enter");
  await session.event("message.accepted", { text: "Mind the sign", delivery: "steer" });
  await type(page, "Unwanted");
  await button(page, "Withdraw").click();
  await page.getByRole("region", { name: "Queue" }).waitFor({ state: "detached" });
  await type(page, "Then tset");
  await button(page, "Edit").click();
  await page.getByRole("textbox", { name: "Text" }).fill("Then test");
  await button(page, "Save").click();
  await button(page, "Stop").click();
  await shows(transcript(page), "Stopped");
  await button(page, "Resume the queue").click();
  const next = await fake.nextTurn();
  const last = { inputTokens: 1200, outputTokens: 34, totalTokens: 1234 };
  next.notify("thread/tokenUsage/updated", { tokenUsage: { last, total: last } });
  next.end();
  await shows(transcript(page), "1.2K tokens in · 34 out");
  assert.deepEqual(fake.prompts, ["Fix the sum", "Then test"]);

  await field(page, "Show the diff").click();
  await shows(page, "1 file");
  await shows(page.locator(".removed"), "-2 - 3");
  await page.keyboard.press("/");
  await page.getByRole("searchbox").fill("subtracts");
  await page.locator(".hit").click();
  await shows(page.locator(".found"), "subtracts");

  await button(page, "Session actions").click();
  await button(page, "Close session").click();
  await page.getByRole("dialog", { name: "Close First?" }).getByText("Close session").click();
  await button(page, "Restore").click();
  await field(page, "Message").waitFor();
  assertMatches(await session.get(), { generation: 2 });
});

inBrowser("rename, switch and fork", async ({ berth, open }) => {
  const script = JSON.stringify({ rules: [{ replies: [{ text: "Scripted reply" }] }] });
  for (const name of ["a.json", "b.json"]) writeFileSync(join(berth.cwd, name), script);
  const session = await berth.create({ name: "builtin" }, { model: "scripted:a.json" });
  await session.run("Hello");
  const page = await open(`session/${session.id}`);
  async function submit(action, label, value) {
    await button(page, "Session actions").click();
    await button(page, action).click();
    await page.getByRole("dialog", { name: action }).getByLabel(label).fill(value);
    await page.keyboard.press("Enter");
    await shows(page.locator("main :is(header, footer)"), value);
    await page.getByRole("dialog").waitFor({ state: "detached" });
  }
  await submit("Rename", "Title", "Renamed");
  await submit("Switch model or account", "Model", "scripted:b.json");
  await submit("Fork", "Title", "Branch");
  await shows(transcript(page), "Scripted reply");
  assertMatches(await session.get(), { title: "Renamed", model: "scripted:b.json" });
  assertMatches((await berth.session(2)).created, { title: "Branch", parent: session.id });

  berth.configure("accounts.builtin.work", { home: berth.folder("other") });
  await button(page, "Session actions").click();
  await button(page, "Switch model or account").click();
  await page.getByRole("combobox", { name: "Account" }).selectOption("work");
  await button(page, "Switch").click();
  await (await berth.session(2)).event("session.changed", { account: "work" });
});

inBrowser(
  "asks come first on a phone, and one tap answers each",
  async ({ berth, fake, open }) => {
    const session = await berth.create(fake, { title: "Asking" });
    const { turn } = await beginTurn(session, fake);
    const page = await open();
    await shows(page, "Asking");
    const approval = turn.command(`echo safe\u202e\u200b ${"long".repeat(60)}`).ask();
    const question = turn.question("Which colour?", ["Red", "Blue"]);
    await berth.create(fake, { title: "Newer" });
    await eventually("the count", async () => (await page.title()) === "(2) berth");
    await shows(page, "Newer");
    assert.deepEqual(await page.locator(".row .name").allTextContents(), ["Asking", "Newer"]);

    await page.getByRole("link", { name: "Inbox" }).click();
    await shows(page.locator(".detail"), "echo safeU+202EU+200B long");
    const overflow = await page
      .locator("main .scroller")
      .evaluate((view) => view.scrollWidth - view.clientWidth);
    assert.equal(overflow, 0);
    await button(page, "Blue").click();
    assert.equal(await question.answer(), "Blue");
    await button(page, "Deny").click();
    assert.equal(await approval.decision(), "deny");
    await shows(page, "Nothing needs an answer");
    assert.equal(await page.title(), "berth");
  },
  { viewport: PHONE },
);

inBrowser(
  "of two tabs that answer one ask, the first wins and the second is told",
  async ({ berth, fake, open }) => {
    const session = await berth.create(fake);
    const { turn } = await beginTurn(session, fake);
    const approval = turn.command("make").ask();
    const held = deferred();
    const slow = await open("inbox", (page) =>
      page.routeWebSocket(/rpc/, (socket) => {
        const server = socket.connectToServer();
        socket.onMessage((frame) =>
          frame.includes("ask/answer") ? held.resolve({ frame, server }) : server.send(frame),
        );
      }),
    );
    await button(slow, "Allow").click();
    const { frame, server } = await patiently("the slow answer", held.promise);
    assertMatches(JSON.parse(frame).params, { session: session.id, ifGeneration: 1, ask: "a1" });
    await button(await open("inbox"), "Deny").click();
    assert.equal(await approval.decision(), "deny");
    await shows(slow, "Nothing needs an answer");
    server.send(frame);
    await shows(slow.getByRole("alert"), /Denied by a person, on another screen.*make/);
    assert.equal((await session.events("ask.resolved")).length, 1);
  },
);

inBrowser(
  "a tap does not answer an ask that has just moved under it",
  async ({ berth, fake, open }) => {
    const session = await berth.create(fake);
    const { turn } = await beginTurn(session, fake);
    for (let n = 1; n <= 8; n++) turn.command(`make ${n}`).ask();
    await session.event("ask.opened", { ask: "a8" });
    const page = await open("inbox");
    const last = button(page.locator(".ask", { hasText: "make 8" }), "Allow");
    await last.click({ trial: true });
    // The second tap of a double one, at the moment when the first one's card leaves.
    await last.evaluate((allow) => {
      let box;
      allow.addEventListener("click", () => {
        allow.closest(".scroller").scrollTo(0, 1e6);
        box = allow.getBoundingClientRect();
      });
      const observer = new globalThis.MutationObserver(() => {
        if (allow.isConnected) return;
        observer.disconnect();
        const next = globalThis.document.elementFromPoint(box.x + 20, box.y + 15);
        next.click();
        globalThis.tapped = next.textContent;
      });
      observer.observe(globalThis.document.body, { childList: true, subtree: true });
    });
    await last.click();
    assert.equal(await eventually("the tap", () => page.evaluate("globalThis.tapped")), "Allow");
    await button(page.locator(".ask", { hasText: "make 6" }), "Deny").click();
    await session.event("ask.resolved", { ask: "a6" });
    const resolved = (await session.events("ask.resolved")).map(({ data }) => data.ask);
    assert.deepEqual(resolved, ["a8", "a6"]);
  },
  { viewport: PHONE },
);

inBrowser("an answer that a drop cut short is never sent later", async ({ berth, fake, open }) => {
  const session = await berth.create(fake);
  const approval = (await beginTurn(session, fake)).turn.command("make").ask();
  let answers = 0;
  const page = await open("inbox", (tab) =>
    tab.routeWebSocket(/rpc/, (socket) => {
      const server = socket.connectToServer();
      socket.onMessage((frame) =>
        frame.includes("ask/answer") && ++answers === 1 ? socket.close() : server.send(frame),
      );
    }),
  );
  await button(page, "Allow").click();
  await shows(page.getByRole("alert"), "answer again");
  await button(page, "Deny").click();
  assert.equal(await approval.decision(), "deny");
  assert.equal(answers, 2);
});

inBrowser("what has no glyph is named wherever an ask shows", async ({ berth, fake, open }) => {
  const { turn } = await beginTurn(await berth.create(fake, { title: "Ti\u202etle" }), fake);
  turn.question("Wh\u202eich?", ["Re\u202ed"]);
  turn.command("a\u00ad\u034f\u3164\u2800\u00a0\ufe0f\u200db 👩‍💻 ❤️‍🔥").ask();
  const page = await open("inbox");
  await shows(page, "aU+00ADU+034FU+3164U+2800U+00A0U+FE0FU+200Db 👩‍💻 ❤️‍🔥");
  await shows(page.locator(".choice"), "ReU+202Ed");
  await shows(page.locator(".row"), "WhU+202Eich?");
  assert.doesNotMatch(await page.locator("body").textContent(), /\u202e/);
});

inBrowser("the answer to a secret question does not show", async ({ berth, fake, open }) => {
  const { turn } = await beginTurn(await berth.create(fake), fake);
  const questions = [{ id: "q1", question: "Password?", isSecret: true }];
  turn.process.request("item/tool/requestUserInput", { questions });
  const page = await open("inbox");
  assert.equal(await field(page, "Your own answer").getAttribute("type"), "password");
});

inBrowser("a daemon killed mid-stream loses and doubles nothing", async ({ berth, fake, open }) => {
  const session = await berth.create(fake);
  const { turn } = await beginTurn(session, fake);
  turn.say("one ");
  await session.streamed("one ");
  const page = await open(`session/${session.id}`);
  turn.say("two ");
  await shows(transcript(page), "one two");
  await berth.killDaemonAndKeepAway();
  await shows(page, /Offline.*daemon is not running.*berth daemon start/);
  await turn.say("three ");
  await type(page, "Typed offline");
  await shows(page, "Sends when back online");
  await berth.connect();
  turn.say("four");
  await shows(transcript(page), "four");
  assert.deepEqual(await page.locator(".markdown").allInnerTexts(), ["one two three four"]);
  await shows(page.getByRole("region", { name: "Queue" }), "Typed offline");
  assert.equal(await page.getByText("Offline.").count(), 0);
});

inBrowser(
  "a send whose reply is lost runs once, and a draft is kept",
  async ({ berth, fake, open }) => {
    fake.echo();
    const session = await berth.create(fake);
    const sends = [];
    // The first reply is lost to a drop, and the second to a reload.
    const page = await open(`session/${session.id}`, (tab) =>
      tab.routeWebSocket(/rpc/, (socket) => {
        const server = socket.connectToServer();
        socket.onMessage((frame) => {
          if (frame.includes("message/send")) sends.push(JSON.parse(frame).params.opId);
          server.send(frame);
        });
        server.onMessage((frame) => {
          if (!JSON.parse(frame).result?.delivery || sends.length > 2) socket.send(frame);
          else if (sends.length === 1) socket.close();
        });
      }),
    );
    await type(page, "Once");
    await eventually("the retry", () => sends.length === 2);
    await page.reload();
    await shows(transcript(page), "echo: Once");
    await page.locator(".composer textarea:read-write").fill("Half a thought");
    assert.deepEqual(sends, [sends[0], sends[0], sends[0]]);
    assert.equal((await session.events("message.accepted")).length, 1);
    await page.reload();
    assert.equal(await field(page, "Message").inputValue(), "Half a thought");
  },
);

inBrowser(
  "an agent's text never becomes markup, script or a request",
  async ({ berth, fake, web, open }) => {
    const tags = `<script>document.title = "ran"</script> <img src="http://127.0.0.1:9/a" onerror="alert(1)">`;
    const session = await berth.create(fake, { title: tags });
    const { turn } = await beginTurn(session, fake, tags);
    turn.command(tags).finish(tags);
    turn.say(`${tags}\n\nInline <code> <b>bold</b> <a href="https://example.com/raw">raw</a>\n\n`);
    turn.say(
      "![pixel](http://127.0.0.1:9/b) [run](javascript:alert(1)) [own](/pass) [fine](https://example.com/) end",
    );
    turn.end();
    const page = await open(`session/${session.id}`);
    await shows(transcript(page), "fine");
    await shows(page.locator(".markdown"), tags);
    await shows(page.locator(".markdown"), "Inline <code> <b>bold</b>");
    assert.equal(await page.locator("main :is(script, img, b)").count(), 0);
    assert.equal(await page.locator("a[href]", { hasText: /^(run|own|raw)$/ }).count(), 0);
    assert.equal(
      await transcript(page).getByRole("link", { name: "fine" }).getAttribute("rel"),
      "noopener noreferrer",
    );
    const policy = (await fetch(web.url)).headers.get("content-security-policy");
    assert.match(
      policy,
      /default-src 'none'; script-src 'self';.* img-src 'self' data:;.*frame-ancestors 'none'/,
    );
  },
);

inBrowser(
  "of 50,000 events the page holds a window, which slides as it scrolls",
  async ({ berth, fake, open }) => {
    const session = await berth.create(fake);
    const { turn, sent } = await beginTurn(session, fake);
    const frames = Array.from({ length: 25_000 }, (_, n) => {
      const item = {
        type: "agentMessage",
        id: `m${n}`,
        text: n === 700 ? "Line 700 needle" : `Line ${n}`,
      };
      const params = { threadId: turn.conversation, turnId: turn.id, item };
      return ["item/started", "item/completed"].map((method) =>
        turn.process.encode({ method, params }),
      );
    });
    turn.process.write(frames.flat().join(""));
    turn.end();
    await session.ended(sent);
    const page = await open(`session/${session.id}`);
    const numbers = async () =>
      (await page.locator(".prose").allTextContents()).map((text) => parseInt(text.slice(5)));
    async function scrollUntil(top, isThere) {
      const shown = await eventually("the window to slide", async () => {
        await transcript(page).evaluate((view, to) => view.scrollTo(0, to), top);
        const now = await numbers();
        return isThere(now) && now;
      });
      assert.deepEqual(
        shown,
        shown.map((_, n) => shown[0] + n),
      );
      assert.ok(shown.length <= 451, `${shown.length} entries are drawn`);
    }
    await shows(page, "Line 24999");
    const first = page.getByText(`Line ${(await numbers())[0] + 1}`);
    const count = (await numbers()).length;
    await transcript(page).evaluate((view) => view.scrollTo(0, 0));
    await eventually("older history", async () => (await numbers()).length > count);
    const { y } = await first.boundingBox();
    assert.ok(y > 0 && y < 300, `what was being read moved to ${y}`);
    await scrollUntil(0, (now) => now[0] < 24_300);
    await scrollUntil(1e7, (now) => now.at(-1) === 24_999);

    await page.goto(page.url().replace(/#.*/, "#/search"));
    await page.getByRole("searchbox").fill("needle");
    await page.locator(".hit").click();
    await shows(page, "Line 701");
    const found = await page.locator(".found").boundingBox();
    assert.ok(found.y > 100 && found.y < 600, `the hit is at ${found.y}`);
    await button(page, "Latest").click();
    await shows(page, "Line 24999");
    (await beginTurn(session, fake)).turn.say("Live again");
    await shows(transcript(page), "Live again");
  },
);

inBrowser("the page lists the sessions once, and then follows events", async (given) => {
  const { berth, fake, open } = given;
  const closed = await berth.create(fake, { title: "Long over" });
  const session = await berth.create(fake);
  const frames = [];
  const page = await open("", (blank) =>
    blank.on("websocket", (socket) =>
      socket.on("framesent", ({ payload }) => frames.push(payload)),
    ),
  );
  await shows(page, "Long over");
  frames.length = 0;
  await closed.close();
  const { turn } = await beginTurn(session, fake);
  turn.command("make the-latest").finish();
  await shows(page, "the-latest");
  await session.call("session/update", { title: "Renamed elsewhere" });
  await shows(page, "Renamed elsewhere");
  assert.doesNotMatch(frames.join(), /session\/list/);
});

inBrowser("a search leads to a message where it ran", async ({ berth, fake, open }) => {
  const session = await berth.create(fake);
  const { turn } = await beginTurn(session, fake);
  const queued = await session.send("A needle that waited");
  for (let n = 0; n < 200; n++) turn.command(`step ${n}`).finish();
  fake.echo();
  turn.end();
  await session.ended(queued);
  const page = await open("search");
  await page.getByRole("searchbox").fill("needle");
  await page.locator(".hit").last().click();
  await page.locator(".found .message").getByText("A needle that waited").waitFor();
});

inBrowser(
  "the page opens with no server, and asks for a token that was rotated",
  async ({ berth, web, open }) => {
    const page = await open();
    await shows(page, "No session is open");
    assert.equal(await page.evaluate(() => globalThis.document.cookie), "");
    const manifest = await (await fetch(`${web.url}/berth.webmanifest`)).json();
    for (const { src, type } of manifest.icons) {
      assert.equal((await fetch(web.url + src)).headers.get("content-type"), type);
    }
    await page.evaluate(() => globalThis.navigator.serviceWorker.ready);
    await web.stop();
    await page.reload();
    await shows(page, /Offline.*server does not answer/);
    const restarted = await startWeb(berth, ["--port", web.port]);
    await shows(page, "No session is open");

    const rotated = await startWeb(berth, ["--port", "0", "--rotate-token"]);
    await field(page, "Link or token").fill(web.token);
    await page.keyboard.press("Enter");
    await shows(page.getByRole("alert"), "wrong or was rotated");
    // Signed out and then cut off, it has nothing to show. A link waits for the server.
    await Promise.all([restarted.stop(), rotated.stop()]);
    await page.goto(`${web.url}/#token=${rotated.token}`);
    await shows(page.getByRole("alert"), "does not answer");
    assert.equal(await page.getByText("No session is open").count(), 0);
    await page.reload();
    const again = await startWeb(berth, ["--port", web.port]);
    await shows(page, "No session is open");
    assert.deepEqual([page.url(), await page.evaluate("history.state")], [`${web.url}/`, null]);
    await again.stop();
  },
);

inBrowser("a turn that was taken back is marked", async ({ berth, fake, open }) => {
  fake.echo();
  const session = await berth.create(fake);
  await session.run("Hello");
  const page = await open(`session/${session.id}`);
  await shows(transcript(page), "echo: Hello");
  await session.call("session/rewind", { conversationOnly: true });
  await shows(transcript(page), "Conversation taken back");
  await page.reload();
  await shows(transcript(page), "Conversation taken back");
});

inBrowser("a rewind is marked far from the newest entries too", async ({ berth, fake, open }) => {
  const session = await berth.create(fake);
  const { turn, sent } = await beginTurn(session, fake);
  for (let n = 0; n < 600; ++n) {
    const item = { type: "agentMessage", id: `m${n}`, text: `Line ${n}` };
    const params = { threadId: turn.conversation, turnId: turn.id, item };
    turn.process.write(turn.process.encode({ method: "item/completed", params }));
  }
  turn.end();
  await session.ended(sent);
  const page = await open(`session/${session.id}`);
  await shows(page, "Line 599");
  await eventually("the oldest entry", async () => {
    await transcript(page).evaluate((view) => view.scrollTo(0, 0));
    return page.getByText("Line 0", { exact: true }).count();
  });
  assert.equal(await transcript(page).getByText("Line 599").count(), 0);
  const marked = page.locator(".taken-back");
  await session.call("session/rewind", { conversationOnly: true });
  await shows(marked, "Line 0");
  await session.call("session/rewind", { undo: true });
  await eventually("the marks to go", async () => (await marked.count()) === 0);
});

inBrowser("the tail of a command's output is shown", async ({ berth, open }) => {
  const fake = await berth.fake("acp", { name: "other" });
  const session = await berth.create(fake);
  const { turn } = await beginTurn(session, fake);
  turn.update("tool_call", { toolCallId: "c", kind: "execute", rawInput: { command: "make" } });
  const page = await open(`session/${session.id}`);
  await transcript(page).getByText("make").click();
  for (const status of ["1 of 3", "2 of 3", "3 of 3"]) {
    const text = `${"compiling\n".repeat(200)}${status}`;
    const content = [{ type: "content", content: { type: "text", text } }];
    turn.update("tool_call_update", { toolCallId: "c", content });
    await shows(transcript(page), status);
  }
  turn.end();
});
