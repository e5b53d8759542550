import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const copilot = {
  name: "copilot",
  program: `@github/copilot-linux-${process.arch}/copilot`,
  models: [
    { name: "gpt-4.1", wire: "gpt-4.1" },
    { name: "gpt-4o", wire: "gpt-4o" },
  ],
  reports: { commands: true, causes: true, reasoningTokens: true },
  signIn: "copilot login",
  keyVariable: "COPILOT_PROVIDER_API_KEY",
  retriesCutStreams: true,
  home: { folder: ".copilot", files: { "config.json": (mark) => ({ mark }) } },
  oneShot: (prompt) => ["--no-auto-update", "-p", prompt],

  isPlanning: ({ history }) => history.at(-1).text.includes("[[PLAN]]"),

  configure({ home, url, key }) {
    symlinkSync(process.env.BERTH_TEST_CACHE, join(home, ".cache"));
    return {
      COPILOT_OFFLINE: "true",
      COPILOT_MODEL: "gpt-4.1",
      COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
      COPILOT_PROVIDER_API_KEY: key,
    };
  },

  trust({ home, cwd }) {
    writeFileSync(join(home, "config.json"), JSON.stringify({ trustedFolders: [cwd] }));
  },

  signOut({ env }) {
    for (const name of Object.keys(env)) if (name.startsWith("COPILOT_")) delete env[name];
  },

  tools: {
    run: ({ command }) => ({ name: "bash", input: { command, description: "A scripted command" } }),
    serve: ({ command }) => ({
      name: "bash",
      input: { command, description: "A scripted server", mode: "async" },
    }),
    edit: ({ path, before, after }) => ({
      name: "edit",
      input: { path, old_str: before, new_str: after },
    }),
    host: ({ name, input }) => ({ name, input }),
    mcp: ({ server, tool }) => ({ name: `${server}-${tool}`, input: {} }),
    question: ({ text, choices }) => ({ name: "ask_user", input: { question: text, choices } }),
    delegate: ({ prompt, background }) => ({
      name: "task",
      input: {
        name: "errand",
        description: "A scripted errand",
        prompt,
        agent_type: "general-purpose",
        mode: background ? "background" : "sync",
      },
    }),
    propose: ({ plan }) => ({
      name: "exit_plan_mode",
      input: { summary: plan, recommendedAction: "interactive" },
    }),
    complete: ({ summary }) => ({ name: "task_complete", input: { summary } }),
  },
};

/** The smaller program that comes with the SDK. berth takes it when there is no `copilot`. */
export const copilotRuntime = {
  ...copilot,
  command: "copilot-runtime",
  program: `@github/copilot-sdk-linux-${process.arch}/prebuilds/linux-${process.arch}/copilot-runtime`,
};
