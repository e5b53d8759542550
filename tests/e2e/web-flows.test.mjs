// A task on the page, from its first message to its landing.

import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { assertMatches } from "../support/match.mjs";
import {
  button,
  field,
  inBrowser,
  inspect,
  onEachScreen,
  shows,
  transcript,
} from "../support/page.mjs";
import { beginTurn } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";

const dialog = (page) => page.getByRole("dialog");
const list = (page, name) => page.getByRole("combobox", { name, exact: true });
const closes = (page) => dialog(page).waitFor({ state: "detached" });

/** A session of the built-in agent, which runs the command that each message is a key of. */
function scripted(berth, commands) {
  const rules = Object.entries(commands).map(([when, command]) => ({
    when,
    replies: [{ calls: [{ name: "shell", arguments: { command } }] }, { text: `Did ${when}` }],
  }));
  rules.push({ replies: [{ text: "```js\nconst answer = 42;\n```" }] });
  fs.writeFileSync(join(berth.root, "script.json"), JSON.stringify({ rules }));
  const model = `scripted:${join(berth.root, "script.json")}`;
  return berth.create({ name: "builtin" }, { model, approvals: "allow" });
}

onEachScreen("a task starts in one step", async ({ berth, fake, sh, create, open }) => {
  await create("earlier");
  fs.writeFileSync(join(berth.cwd, ".berth.toml"), `[worktree]\nsetup = "touch built"\n`);
  sh(
    "git add .; git commit -qm Commands; git checkout -qb next; touch later; git add .; git commit -qm Later; git checkout -q main",
  );
  const page = await open();
  await button(page, "New session").click();
  await page.getByRole("textbox", { name: "First message" }).fill("Fix the parser");
  await page.reload();
  await button(page, "New session").click();
  await field(page, "Folder").fill("");
  await page.getByRole("group", { name: "Used lately" }).getByRole("button").click();
  assert.equal(await field(page, "Folder").inputValue(), berth.cwd);
  await button(page, "large").click();
  await field(page, "Base").fill("next");
  await shows(dialog(page), "setup: touch built");
  await field(page, "Trust this folder").check();
  await inspect(page, "new");
  await list(page, "Sandbox").selectOption("Its folder");
  await button(page, "Start").click();
  await shows(page.getByRole("alert"), /sandbox/);
  await list(page, "Sandbox").selectOption("None");
  await button(page, "Start").click();
  assert.equal((await fake.nextTurn()).text, "Fix the parser");
  await shows(transcript(page), "Fix the parser");
  const [, made] = (await berth.call("session/list")).sessions;
  assertMatches(made, { model: "large", worktree: { branch: /parser/, base: "next" } });
  assert.equal(sh("ls built later", made.cwd), "built\nlater\n");
});

onEachScreen("a review is read, commented on and sent", async (given) => {
  const { berth, fake, sh, create, work, open, isPhone } = given;
  sh(`mkdir src; seq -f 'const v%g = "old text";' 100 > src/a.js; git add .; git commit -qm A`);
  const session = await create("topic", join(berth.cwd, "src"));
  await work(session, "sed -i '50s/old/new/; 90d' a.js");
  await work(session, "sed -i '1i // <b>first</b>' a.js; rm ../file");
  const page = await open(`session/${session.id}`);
  await page.getByRole("link", { name: "1 file changed" }).click();
  const file = page.getByRole("group", { name: "src/a.js" });
  await shows(file.locator(".added .hljs-keyword"), "const");
  assert.deepEqual(await file.locator(".word").allTextContents(), ["old", "new"]);
  const [old, now] = await Promise.all(
    [".removed", ".added"].map((side) => file.locator(side).first().boundingBox()),
  );
  assert.equal(old.y === now.y, !isPhone, "only a wide screen has them side by side");
  await button(file, "46 more lines").click();
  await shows(file, "v27 ");
  await button(file, "26 more lines").waitFor();

  async function comment(line, text) {
    await line.click();
    await field(page, "Comment").fill(text);
    await button(page, "Add comment").click();
    await shows(page.locator(".comment:not(form)"), text);
  }
  // The turn's line 50 has moved since.
  await comment(file.locator(".added"), "Why new?");
  await list(page, "What to show").selectOption("");
  await shows(page, "2 files");
  await shows(file, "Why new?");
  await shows(file, "<b>first</b>");
  await comment(
    page.getByRole("group", { name: "file", exact: true }).locator(".removed"),
    "Keep it",
  );
  await inspect(page, "review");

  await file.getByLabel("Viewed").check();
  await page.reload();
  await shows(page, "2 files · 1 viewed");
  assert.equal(await file.locator(".diff").count(), 0);
  await work(session, "echo more >> a.js");
  await shows(file, "Why new?");
  await button(page, "Send 2 comments").click();
  const { text } = await fake.nextTurn();
  assert.match(text, /\na.js:51\n.*"new text".*Why new\?.*file:1 \(.*-one.*Keep it/s);
  await shows(transcript(page), "Keep it");
});

onEachScreen("of 500 files and 50,000 lines, only those in view are drawn", async (given) => {
  const { create, work, open, isPhone } = given;
  const session = await create("topic");
  await work(
    session,
    `seq -f 'int v%g = 1;' 50000 | split -l 100 -a 3 -d --additional-suffix .c - f`,
  );
  const page = await open(`diff/${session.id}`);
  await shows(page, "v1 ");
  if (isPhone) await page.getByText("500 files").click();
  await page.getByRole("list", { name: "Files" }).getByTitle("f499.c").click();
  await shows(page, "v49901 ");
  const drawn = await page.locator(".added").count();
  assert.ok(drawn <= 300, `${drawn} lines are drawn`);
});

onEachScreen("a turn is taken back, brought back and forked from", async ({ berth, sh, open }) => {
  const session = await scripted(berth, {
    one: "touch one",
    two: "touch two",
    three: "echo 3 > file",
  });
  for (const text of ["one", "two", "three"]) await session.run(text);
  sh("echo mine > two");
  const page = await open(`session/${session.id}`);
  async function choose(turn, what) {
    await button(page, `Turn ${turn}: take back or fork`).click();
    await button(page, what).click();
  }
  await choose(2, "Take back");
  await shows(dialog(page), "1 later turn");
  await shows(dialog(page).getByRole("listitem").filter({ hasText: "two" }), "somebody else");
  await inspect(page, "rewind");
  await button(page, "Take back").click();
  assert.deepEqual(await session.events("session.rewound"), []);
  await dialog(page).getByRole("checkbox").check();
  await button(page, "Take back").click();
  await closes(page);
  assert.equal(sh("ls; cat file"), "file\none\none\n");

  await session.run("three");
  await choose(4, "Take back");
  await shows(dialog(page).getByRole("listitem"), "file");
  await page.keyboard.press("Escape");
  await choose(3, "Undo the last rewind");
  await shows(dialog(page).getByRole("listitem"), "two");
  await button(page, "Undo").click();
  await closes(page);
  assert.equal(sh("cat two"), "mine\n");

  await choose(1, "Fork from here");
  await button(page, "Fork").click();
  await page.getByRole("heading", { name: "(fork)" }).waitFor();
  await shows(transcript(page), "Did one");
  assert.equal(await transcript(page).getByText("Did two").count(), 0);
});

onEachScreen("a landing shows its check, and hands a failure to the agent", async (given) => {
  const { berth, fake, sh, create, work, commands, open } = given;
  const go = join(berth.root, "go");
  await commands(
    `[land]\ncheck = 'echo checking; until test -e ${go}; do sleep 0.05; done; ls good'`,
  );
  const session = await create("topic");
  await work(session, "touch mine");
  const page = await open(`diff/${session.id}`);
  await button(page, "Land").click();
  await button(dialog(page), "Land").click();
  await shows(transcript(page).locator("pre"), "checking");
  fs.writeFileSync(go, "");
  await button(page, "Hand it to the agent").waitFor();
  await inspect(page, "not-landed");
  await button(page, "Hand it to the agent").click();
  const turn = await fake.nextTurn();
  assert.match(turn.text, /could not land on main.*cannot access 'good'/s);
  sh("touch good", session.created.cwd);
  turn.end();
  await button(page, "Land").click();
  await field(page, "Commit message").fill("Add both");
  await list(page, "How").selectOption("squash");
  await inspect(page, "land");
  await button(dialog(page), "Land").click();
  await shows(page.getByRole("region", { name: "Landing" }), "Landed on main");
  assert.equal(sh("git log -1 --format=%s; ls good mine"), "Add both\ngood\nmine\n");
});

onEachScreen("the chat has commands, files, settings and context at hand", async (given) => {
  const { berth, context, open } = given;
  const session = await scripted(berth, {});
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  const page = await open(`session/${session.id}`);
  const message = field(page, "Message");
  await message.fill("Read @fi");
  await page.getByRole("option", { name: "@file" }).click();
  assert.equal(await message.inputValue(), "Read @file ");
  const ending = { key: "Enter", keyCode: 229, ctrlKey: true };
  await message.dispatchEvent("keydown", ending);
  await message.pressSequentially("now");
  await button(page, "Send").click();
  await shows(transcript(page).locator(".hljs-number"), "42");
  await button(page, "Copy the code").click();
  assert.equal(await page.evaluate("navigator.clipboard.readText()"), "const answer = 42;");

  await list(page, "Mode").selectOption("plan");
  await session.event("session.changed", { mode: "plan" });
  await list(page, "Effort").selectOption("high");
  await eventually("the effort", async () => (await session.get()).effort === "high");
  await message.fill("/co");
  await page.getByRole("option", { name: "/compact" }).waitFor();
  await inspect(page, "chat");
  await page.keyboard.press("Tab");
  await button(page, "Send").click();
  await session.event("notice", { compacted: true });
  await session.reaches("idle");
  await page.getByRole("button", { name: /^Context: \d+% used/ }).click();
  await dialog(page).getByRole("textbox").fill("the plan");
  await button(page, "Compact").click();
  await session.event("message.accepted", { command: "compact", text: "the plan" });
  await closes(page);
  await message.fill("/etc/hosts is wrong");
  await page.getByRole("button", { name: /^(Send|Queue)$/ }).click();
  await session.event("message.accepted", { text: "/etc/hosts is wrong" });
  assert.equal((await session.events("message.accepted"))[0].data.text, "Read @file now");
});

onEachScreen("asks say what they cover, fit, and keep what is typed", async (given) => {
  const { berth, open } = given;
  const fake = await berth.fake("codex", { name: "asker" });
  const session = await berth.create(fake);
  const { turn } = await beginTurn(session, fake);
  const page = await open("inbox");
  const long = turn.edit(join(berth.cwd, "file"), "one", Array(1500).fill("x").join("\n+")).ask();
  await shows(page, /Unfold all 1,50\d lines/);
  const { height } = await page.locator(".ask").boundingBox();
  assert.ok(height < 650, `the card is ${height} px tall`);
  await field(page, "Reason to deny").fill("Too much");
  await page.reload();
  await button(page, "Deny").click({ trial: true });
  await inspect(page, "ask");
  await field(page, "Reason to deny").press("Enter");
  assert.equal(await long.decision(), "deny");
  await session.event("message.accepted", { text: /denied.*Too much/ });

  const question = turn.question("Which?", ["x".repeat(200), "two\nlines"]);
  await field(page, "Your own answer").fill("Neither");
  await page.reload();
  await button(page, "Answer").click({ trial: true });
  assert.equal(await page.locator(".choice").last().innerText(), "two\nlines");
  await inspect(page, "question");
  await field(page, "Your own answer").press("Enter");
  assert.equal(await question.answer(), "Neither");
  turn.question("Sure?", ["Yes"]);
  await field(page, "Reason to decline").fill("Ask later");
  await button(page, "Decline").click();
  await session.event("ask.resolved", { decision: "deny", reason: "Ask later" });

  turn.command("make").ask();
  await shows(page, /Always also allows .*, for the rest of the session/);
  await button(page, "Always").click();
  await session.event("ask.resolved", { decision: "allow_always" });
  await page.goto(page.url().replace("inbox", `session/${session.id}`));
  await button(page, "Session actions").click();
  await button(page, "Permissions").click();
  await shows(page.locator(".grant"), "make");
  await inspect(page, "permissions");
  await page.getByRole("button", { name: "Stop allowing" }).click();
  await shows(dialog(page), "Nothing yet");
  await list(page, "Approvals").selectOption("deny");
  await button(page, "Save").click();
  await closes(page);
  assert.equal(await turn.command("make").ask().decision(), "deny");
});

onEachScreen("keys lead through the sessions and answer their asks", async (given) => {
  const { berth, fake, open } = given;
  const sessions = [];
  for (const name of ["older", "newer", "broken"])
    sessions.push(await berth.create(fake, { name }));
  const asks = [];
  for (const session of [sessions[1], sessions[0]]) {
    asks.push((await beginTurn(session, fake)).turn.command("make").ask());
    await session.nextAsk();
  }
  (await beginTurn(sessions[2], fake)).turn.fail("No luck");
  const page = await open();
  await page.getByRole("img", { name: "Failed" }).waitFor();
  const order = ["newer", "older", "broken: Begin"];
  assert.deepEqual(await page.locator(".row .name").allTextContents(), order);
  await inspect(page, "list");
  for (const [key, index] of [
    ["j", 0],
    ["j", 1],
    ["k", 0],
  ]) {
    await page.keyboard.press(key);
    await page.getByRole("heading", { name: order[index] }).waitFor();
  }
  await page.keyboard.press("i");
  await button(page, "Allow").last().click({ trial: true });
  assert.deepEqual(await page.locator(".ask .source a").allTextContents(), order.slice(0, 2));
  await page.keyboard.type("aay");
  await page.keyboard.press("Alt+n");
  assert.equal(await asks[1].decision(), "deny");
  await eventually("one ask", async () => (await page.title()) === "(1) berth");
  await button(page, "Allow").click({ trial: true });
  await page.keyboard.press("a");
  await page.keyboard.press("Alt+y");
  assert.equal(await asks[0].decision(), "allow");
  await page.keyboard.press("?");
  await shows(dialog(page), "Go to the next ask");
  await inspect(page, "keys");
});

inBrowser("a question says when several may be picked", async ({ berth, open }) => {
  const fake = await berth.fake("claude");
  const { turn } = await beginTurn(await berth.create(fake), fake);
  const options = [{ label: "Red" }, { label: "Blue" }];
  const input = { questions: [{ question: "Which?", multiSelect: true, options }] };
  turn.process.request("can_use_tool", { tool_name: "AskUserQuestion", tool_use_id: "q", input });
  const page = await open("inbox");
  await shows(page, "Choose any number");
  for (const name of ["Red", "Blue", "Answer"]) await button(page, name).click();
  await (await berth.session(1)).event("ask.resolved", { answers: ["Red, Blue"] });
});
