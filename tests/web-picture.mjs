// Takes the README's picture of `berth web`, on sessions of the scripted model:
//
//   tests/offline node tests/web-picture.mjs docs/web.png [FOLDER]
//
// FOLDER gets each screen, at a phone's and a desktop's width, in light and dark.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Berth } from "./support/berth.mjs";
import { launchBrowser, startWeb } from "./support/web.mjs";

const [picture, gallery] = process.argv.slice(2);
const PHONE = { width: 390, height: 780 };
const DESKTOP = { width: 1120, height: 780 };

const SOURCE = `export function delay(attempt) {\n  return 100 * 2 ** attempt;\n}\n`;
const call = (name, fields, text) => ({ text, calls: [{ name, arguments: fields }] });
const steps = [
  { text: "Find where the delay grows", status: "completed" },
  { text: "Cap it at 30 seconds", status: "in_progress" },
  { text: "Run the tests", status: "pending" },
];
const cap = {
  path: "retry.js",
  old: "100 * 2 ** attempt",
  new: "Math.min(100 * 2 ** attempt, 30_000)",
};
const RULES = [
  [
    "Retries",
    call("read", { path: "retry.js" }),
    call("plan", { steps }),
    call(
      "edit",
      cap,
      "`delay` doubles **without a limit**, so the 20th attempt waits for more than a day.",
    ),
  ],
  ["Upgrade", call("shell", { command: "npm install --save-exact undici@7 && npm test" })],
  [
    "Draft",
    call("ask_user", { question: "Which version is this release?", choices: ["1.9.0", "2.0.0"] }),
  ],
  ["Find", { text: "Looking.", delayMs: 3_600_000 }],
  ["List the callers", { text: "Only `fetchWithRetry` calls it." }],
  [
    "Explain",
    {
      thinking: "A sub-agent can look for the callers.",
      ...call("task", { prompt: "List the callers" }),
    },
    {
      text:
        "## Backoff\n\nEach attempt waits twice as long:\n\n```js\n" +
        SOURCE +
        "```\n\n| Attempt | Wait |\n|---|--:|\n| 1 | 200 ms |\n| 10 | 102 s |\n\n- There is no limit.\n- There is no jitter.",
    },
  ],
];

const berth = new Berth();
const browser = await launchBrowser();
try {
  const cwd = berth.folder("shop");
  const rules = RULES.map(([when, ...replies]) => ({ when, replies }));
  writeFileSync(join(cwd, "demo.json"), JSON.stringify({ rules }));
  writeFileSync(join(cwd, "retry.js"), SOURCE);
  async function start(title, text, until) {
    const session = await berth.create(
      { name: "builtin" },
      { cwd, title, model: "scripted:demo.json" },
    );
    await session.send(text);
    await session.event(until);
    return session;
  }
  const explain = await start("How backoff works", "Explain the backoff", "turn.ended");
  await start("Flaky checkout test", "Find why it is flaky", "turn.started");
  const fix = await start(
    "Cap the retry delay",
    "Retries wait far too long. Fix that.",
    "ask.opened",
  );
  await start("Upgrade the HTTP client", "Upgrade undici", "ask.opened");
  await start("Release notes", "Draft the release notes", "ask.opened");
  await fix.send("Then add jitter");
  const web = await startWeb(berth);

  async function open(viewport, colorScheme) {
    const page = await browser.newPage({ viewport, colorScheme, reducedMotion: "reduce" });
    await page.goto(`${web.url}/#token=${web.token}`);
    await page.getByText("Release notes").first().waitFor();
    return page;
  }
  async function shoot(page, hash, ready, path) {
    await page.goto(`${web.url}/#/${hash}`);
    await page.locator(ready).first().waitFor();
    return page.screenshot({ path });
  }
  const ALLOW = "button.primary:enabled:text('Allow')";
  const shots = [
    await shoot(await open(DESKTOP, "light"), `session/${fix.id}`, ALLOW),
    await shoot(await open(PHONE, "dark"), "inbox", ALLOW),
  ];
  const sheet = await browser.newPage({ viewport: { width: 1540, height: 784 } });
  const style = "border: 1px solid #8886; border-radius: 12px";
  const images = shots.map(
    (shot) => `<img style="${style}" src="data:image/png;base64,${shot.toString("base64")}">`,
  );
  await sheet.setContent(`<body style="margin: 1px; display: flex; gap: 24px">${images.join("")}`);
  await sheet.screenshot({ path: picture, omitBackground: true });

  for (const viewport of gallery ? [PHONE, DESKTOP] : []) {
    for (const scheme of ["light", "dark"]) {
      const page = await open(viewport, scheme);
      const file = (name) => join(gallery, `${viewport.width}-${scheme}-${name}.png`);
      await shoot(page, "", ".row", file("list"));
      await shoot(page, `session/${fix.id}`, ALLOW, file("ask"));
      await shoot(page, `session/${explain.id}`, "table", file("text"));
      await page.getByLabel("Session actions").click();
      await page.screenshot({ path: file("menu") });
      await page.keyboard.press("Escape");
      await page.keyboard.press("n");
      await page.getByLabel("Model").waitFor();
      await page.screenshot({ path: file("new") });
    }
  }
} finally {
  await browser.close();
  await berth.destroy();
}
