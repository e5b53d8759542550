import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const cpu = { x64: "x86_64", arm64: "aarch64" }[process.arch];

export const codex = {
  name: "codex",
  program: `@openai/codex-linux-${process.arch}/vendor/${cpu}-unknown-linux-musl/bin/codex`,
  models: [
    { name: "gpt-5.5", wire: "gpt-5.5" },
    { name: "gpt-5.4", wire: "gpt-5.4" },
  ],
  reports: {
    queuedSteers: true,
    commands: true,
    causes: true,
    limits: true,
    plans: true,
    reasoningTokens: true,
  },
  signIn: "codex login",
  keyVariable: "SCRIPTED_KEY",
  retriesCutStreams: false,
  home: { folder: ".codex", files: { "auth.json": (mark) => ({ OPENAI_API_KEY: mark }) } },
  oneShot: (prompt) => ["exec", "--skip-git-repo-check", prompt],

  isPlanning: ({ history }) =>
    /# Plan Mode/.test(history.findLast(({ text }) => text.includes("<collaboration_mode>"))?.text),

  configure({ home, url, key }, model = 'model = "gpt-5.5"') {
    mkdirSync(join(home, ".codex"), { recursive: true });
    writeFileSync(
      join(home, ".codex/config.toml"),
      `${model}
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

  trust({ home, cwd }) {
    appendFileSync(join(home, "config.toml"), `[projects."${cwd}"]\ntrust_level = "trusted"\n`);
  },

  signOut({ home }) {
    writeFileSync(join(home, ".codex/config.toml"), "[features]\nplugins = false\napps = false\n");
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
    serve: ({ command }) => {
      const { name, input } = codex.tools.run({ command });
      return { name, input: { ...input, yield_time_ms: 250 } };
    },
    edit: ({ path, before, after }) => ({
      name: "apply_patch",
      input: `*** Begin Patch\n*** Update File: ${path}\n@@\n-${before}\n+${after}\n*** End Patch`,
    }),
    plan: ({ steps }) => ({
      name: "update_plan",
      input: { plan: steps.map(({ text, status }) => ({ step: text, status })) },
    }),
    host: ({ name, input }) => ({ name, input }),
    mcp: ({ server, tool }) => ({ namespace: `mcp__${server}`, name: tool, input: {} }),
    delegate: ({ prompt }) => ({
      namespace: "multi_agent_v1",
      name: "spawn_agent",
      input: { message: prompt },
    }),
    awaitDelegate: (_, history) => ({
      namespace: "multi_agent_v1",
      name: "wait_agent",
      input: {
        targets: [
          JSON.parse(history.findLast(({ text }) => text.includes("agent_id")).text).agent_id,
        ],
        timeout_ms: 600_000,
      },
    }),
    question: ({ text, options }) => ({
      name: "request_user_input",
      input: {
        questions: [{ id: "q1", header: "Choice", question: text, options }],
      },
    }),
  },
};

const script = (tool, input) => ({
  name: "exec",
  input: `text(await tools.${tool}(${JSON.stringify(input)}));`,
});
const scripted = (step) => (input) => {
  const call = codex.tools[step](input);
  return script(call.name, call.input);
};

/** With no model named. Codex's own choice runs its tools from JavaScript, and asks without waiting. */
export const codexOnDefault = {
  ...codex,
  wire: "its default model",
  configure: (where) => codex.configure(where, ""),
  tools: {
    run: scripted("run"),
    edit: scripted("edit"),
    question: ({ text, choices }) => ({
      name: "request_user_input_async",
      input: { questions: [{ title: text, options: choices }] },
    }),
    delegate: ({ prompt }) => ({
      namespace: "collaboration",
      name: "spawn_agent",
      input: { task_name: "errand", message: prompt, fork_turns: "none" },
    }),
  },
};
