import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

function writeSettings(home, auth) {
  const settings = {
    security: { auth },
    privacy: { usageStatisticsEnabled: false },
    general: { enableAutoUpdate: false, maxAttempts: 2 },
  };
  mkdirSync(join(home, ".gemini"), { recursive: true });
  writeFileSync(join(home, ".gemini/settings.json"), JSON.stringify(settings));
}

export const gemini = {
  name: "gemini",
  program: "@google/gemini-cli/bundle/gemini.js",
  models: [
    { name: "gemini-2.5-pro", wire: "gemini-2.5-pro" },
    { name: "gemini-2.5-flash-lite", wire: "gemini-2.5-flash-lite" },
  ],
  reports: { causes: true, reasoningTokens: true, headedThoughts: true },
  signIn: "gemini",
  keyVariable: "GEMINI_API_KEY",
  retriesCutStreams: false,

  isPlanning: ({ history }) => /Active Approval Mode: Plan/.test(history[0].text),

  configure({ home, url, key }) {
    writeSettings(home, { selectedType: "gemini-api-key" });
    return {
      GEMINI_API_KEY: key,
      GEMINI_MODEL: "gemini-2.5-pro",
      GOOGLE_GEMINI_BASE_URL: url,
      GEMINI_CLI_TRUST_WORKSPACE: "true",
      GEMINI_CLI_NO_RELAUNCH: "true",
    };
  },

  signOut({ home, env }) {
    writeSettings(home, {});
    delete env.GEMINI_API_KEY;
    delete env.GOOGLE_GEMINI_BASE_URL;
  },

  tools: {
    run: ({ command }) => ({ name: "run_shell_command", input: { command } }),
    edit: ({ path, before, after }) => ({
      name: "replace",
      input: { file_path: path, instruction: "Edit", old_string: before, new_string: after },
    }),
    host: ({ name, input }) => ({ name: `mcp_host_${name}`, input }),
    mcp: ({ server, tool }) => ({ name: `mcp_${server}_${tool}`, input: {} }),
  },
};
