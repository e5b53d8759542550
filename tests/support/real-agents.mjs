// The real agents, and how each runs offline against the scripted model server.
//
// A row has:
//   name       the agent's name in berth, which is also the program that berth looks for on PATH
//   program    the pinned copy under node_modules
//   models     the default model and another: berth's name for each, and the model server's
//   configure  writes the agent's config under `home` and gives its environment
//   tools      the agent's own tool calls for a script's steps; no `question` if it cannot ask one
//   reports    what the agent tells its host, beyond the capabilities that berth declares
// and `keyVariable` and `retriesCutStreams`, which say how it talks to the model server.

import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const packages = fileURLToPath(new URL("../node_modules", import.meta.url));
const cpu = { x64: "x86_64", arm64: "aarch64" }[process.arch];

const codex = {
  name: "codex",
  program: `@openai/codex-linux-${process.arch}/vendor/${cpu}-unknown-linux-musl/bin/codex`,
  models: [
    { name: "gpt-5.5", wire: "gpt-5.5" },
    { name: "gpt-5.4", wire: "gpt-5.4" },
  ],
  reports: { causes: true, limits: true, plans: true },
  keyVariable: "SCRIPTED_KEY",
  retriesCutStreams: false,

  configure({ home, url, key }) {
    mkdirSync(join(home, ".codex"), { recursive: true });
    writeFileSync(
      join(home, ".codex/config.toml"),
      `model = "gpt-5.5"
model_provider = "scripted"
approval_policy = "on-request"
sandbox_mode = "read-only"
suppress_unstable_features_warning = true

[model_providers.scripted]
name = "scripted"
base_url = "${url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_KEY"
request_max_retries = 0
stream_max_retries = 0

[analytics]
enabled = false

[tools.update_plan]
enabled = true

[features]
plugins = false
apps = false
shell_snapshot = false
default_mode_request_user_input = true
`,
    );
    return { SCRIPTED_KEY: key };
  },

  tools: {
    run: ({ command }) => ({
      name: "exec_command",
      input: {
        cmd: command,
        login: false,
        yield_time_ms: 30_000,
        sandbox_permissions: "require_escalated",
        justification: "The script says so",
      },
    }),
    edit: ({ path, before, after }) => ({
      name: "apply_patch",
      input: `*** Begin Patch\n*** Update File: ${path}\n@@\n-${before}\n+${after}\n*** End Patch`,
    }),
    plan: ({ steps }) => ({
      name: "update_plan",
      input: { plan: steps.map(({ text, status }) => ({ step: text, status })) },
    }),
    question: ({ text, choices }) => ({
      name: "request_user_input",
      input: {
        questions: [{ id: "q1", header: "Choice", question: text, options: offer(choices) }],
      },
    }),
  },
};

const opencode = {
  name: "opencode",
  program: `opencode-linux-${process.arch}/bin/opencode`,
  models: [
    { name: "scripted/m1", wire: "m1" },
    { name: "scripted/m2", wire: "m2" },
  ],
  reports: { causes: false, limits: false, plans: false },
  keyVariable: "SCRIPTED_KEY",
  retriesCutStreams: true,

  configure: ({ url, key }) => ({
    SCRIPTED_KEY: key,
    OPENCODE_DISABLE_MODELS_FETCH: "1",
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    OPENCODE_CONFIG_CONTENT: JSON.stringify({
      model: "scripted/m1",
      enabled_providers: ["scripted"],
      permission: { bash: "ask", edit: "ask" },
      provider: {
        scripted: {
          npm: "@ai-sdk/openai-compatible",
          options: { baseURL: `${url}/v1`, apiKey: "{env:SCRIPTED_KEY}" },
          models: { m1: {}, m2: {} },
        },
      },
    }),
  }),

  tools: {
    run: ({ command }) => ({ name: "bash", input: { command, description: "A scripted command" } }),
    edit: ({ path, before, after }) => ({
      name: "edit",
      input: { filePath: path, oldString: before, newString: after },
    }),
    plan: ({ steps }) => ({
      name: "todowrite",
      input: {
        todos: steps.map(({ text, status }) => ({ content: text, status, priority: "medium" })),
      },
    }),
  },
};

export const REAL_AGENTS = [codex, opencode];

function offer(choices) {
  return choices.map((label) => ({ label, description: `Choose ${label}` }));
}

/** Sets `agent` up in the scratch folder `home`, and gives its whole environment. */
export function installAgent(agent, { home, url, key }) {
  const outside = Object.keys(networkInterfaces()).filter((name) => name !== "lo");
  if (outside.length > 0) {
    throw new Error(`${agent.name} could reach the network by ${outside}: use tests/run`);
  }
  const bin = join(home, "bin");
  mkdirSync(bin, { recursive: true });
  symlinkSync(join(packages, agent.program), join(bin, agent.name));
  return { HOME: home, PATH: `${bin}:/usr/bin:/bin`, ...agent.configure({ home, url, key }) };
}
