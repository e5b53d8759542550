import { writeFileSync } from "node:fs";
import { join } from "node:path";

export const claude = {
  name: "claude",
  program: `@anthropic-ai/claude-code-linux-${process.arch}/claude`,
  models: [
    { name: "claude-opus-5-6", wire: "claude-opus-5-6" },
    { name: "claude-haiku-4-5", wire: "claude-haiku-4-5" },
  ],
  reports: { commands: true, causes: true, cost: true },
  listedModel: "opus",
  signIn: "claude auth login",
  keyVariable: "ANTHROPIC_API_KEY",
  retriesCutStreams: true,
  home: {
    folder: ".claude",
    files: {
      ".credentials.json": (mark) => ({ mark }),
      "settings.json": (mark) => ({ env: { MARK: mark } }),
    },
  },
  oneShot: (prompt) => ["-p", prompt],

  isPlanning({ history }) {
    const notes = JSON.stringify(history).match(/Plan mode is (still )?active|Exited Plan Mode/g);
    return /active/.test(notes?.at(-1));
  },

  configure: ({ url, key }) => ({
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: key,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK: "1",
    CLAUDE_CODE_MAX_RETRIES: "1",
    ENABLE_TOOL_SEARCH: "false",
  }),

  trust({ home, cwd, key }) {
    const answers = {
      hasCompletedOnboarding: true,
      customApiKeyResponses: { approved: [key.slice(-20)] },
      projects: { [cwd]: { hasTrustDialogAccepted: true } },
    };
    writeFileSync(join(home, ".claude.json"), JSON.stringify(answers));
  },

  signOut({ env }) {
    delete env.ANTHROPIC_API_KEY;
  },

  tools: {
    run: ({ command }) => ({ name: "Bash", input: { command, description: "A scripted command" } }),
    serve: ({ command }) => ({ name: "Bash", input: { command, run_in_background: true } }),
    read: ({ path }) => ({ name: "Read", input: { file_path: path } }),
    edit: ({ path, before, after }) => ({
      name: "Edit",
      input: { file_path: path, old_string: before, new_string: after },
    }),
    host: ({ name, input }) => ({ name: `mcp__host__${name}`, input }),
    mcp: ({ server, tool }) => ({ name: `mcp__${server}__${tool}`, input: {} }),
    propose: ({ plan }) => ({ name: "ExitPlanMode", input: { plan } }),
    question: ({ text, options }) => ({
      name: "AskUserQuestion",
      input: { questions: [{ question: text, header: "Choice", multiSelect: false, options }] },
    }),
    delegate: ({ prompt, background }) => ({
      name: "Agent",
      input: {
        description: "A scripted errand",
        prompt,
        subagent_type: "general-purpose",
        run_in_background: background,
      },
    }),
  },
};
