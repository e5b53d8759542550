// The forms that create or change a session.

import { useState } from "preact/hooks";
import type { Definitions } from "./api";
import { call, change } from "./connection";
import { Dialog, Field, openDialog } from "./dialog";
import { dotted, titleOf, usageText } from "./format";
import { useLoaded } from "./hooks";
import { onScreen, readOverview, sessions } from "./overview";
import { sessionLink } from "./route";
import { report } from "./toast";
import type { Session } from "./types";

interface Props {
  session: Session;
}

async function goTo({ id }: Session) {
  await readOverview(id);
  location.hash = sessionLink(id);
}

function ModelField({ agent, cwd, model }: { agent: string; cwd: string; model?: string }) {
  // Listing the models starts the agent, so that waits until they are wanted.
  const [isWanted, setWanted] = useState(false);
  const { value } = useLoaded(
    async () => (isWanted ? call("agent/describe", { agent, cwd }) : undefined),
    [agent, isWanted],
  );
  return (
    <Field label="Model">
      <input
        name="model"
        list="models"
        placeholder={model ?? "The agent's default"}
        autocapitalize="off"
        onFocus={() => setWanted(true)}
      />
      <datalist id="models">
        {value?.models.map(({ id, name }) => (
          <option value={id}>{name}</option>
        ))}
      </datalist>
    </Field>
  );
}

function AccountField({ agent, unchanged }: { agent: string; unchanged: string }) {
  const { value } = useLoaded(() => call("account/list", { agent }), [agent]);
  const names = new Set(["default", ...(value?.accounts.map(({ account }) => account) ?? [])]);
  names.delete(unchanged);
  if (names.size === 0) return null;
  return (
    <Field label="Account">
      <select name="account">
        <option value="">{unchanged}</option>
        {[...names].map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    </Field>
  );
}

export function NewSession() {
  const { value, error } = useLoaded(() => call("agent/list", {}), []);
  const recent = [...(sessions.value ?? [])].sort((a, b) => b.created - a.created);
  const folders = [...new Set(recent.filter(({ worktree }) => !worktree).map(({ cwd }) => cwd))];
  const installed =
    value?.agents.filter((entry) => entry.installed).map((entry) => entry.agent) ?? [];
  const [chosen, setChosen] = useState(recent[0]?.agent);
  const [cwd, setCwd] = useState(folders[0] ?? "");
  const agent = installed.find((name) => name === chosen) ?? installed[0];
  return (
    <Dialog
      title="New session"
      action="Create"
      onSubmit={(values) => change("session/create", { agent: agent ?? "", ...values }).then(goTo)}
    >
      {error && <p class="error">{error}</p>}
      <Field label="Agent">
        <select required value={agent} onChange={(event) => setChosen(event.currentTarget.value)}>
          {installed.map((name) => (
            <option key={name} value={name}>
              {name}
            </option>
          ))}
        </select>
      </Field>
      <Field label="Folder">
        <input
          name="cwd"
          list="folders"
          value={cwd}
          placeholder="Where berth web runs"
          autocapitalize="off"
          onInput={(event) => setCwd(event.currentTarget.value)}
        />
        <datalist id="folders">
          {folders.map((folder) => (
            <option value={folder} />
          ))}
        </datalist>
      </Field>
      <Field label="Title">
        <input name="title" placeholder="Optional" />
      </Field>
      {agent && <ModelField agent={agent} cwd={cwd || "/"} />}
      {agent && <AccountField agent={agent} unchanged="default" />}
      <div class="pair">
        <Field label="Approvals">
          <select name="approvals">
            <option value="ask">Ask me</option>
            <option value="allow">Allow all</option>
            <option value="deny">Deny all</option>
          </select>
        </Field>
        <Field label="Worktree branch">
          <input name="worktree" placeholder="None" autocapitalize="off" />
        </Field>
      </div>
    </Dialog>
  );
}

const Rename = ({ session }: Props) => (
  <Dialog
    title="Rename"
    action="Save"
    onSubmit={({ title }) => change("session/update", { ...onScreen(session), title })}
  >
    <Field label="Title">
      <input name="title" defaultValue={session.title ?? ""} required />
    </Field>
  </Dialog>
);

const Fork = ({ session }: Props) => (
  <Dialog
    title="Fork"
    action="Fork"
    onSubmit={({ title }) => change("session/fork", { ...onScreen(session), title }).then(goTo)}
  >
    <p class="note">The new session has this one's history, up to the last turn that ended.</p>
    <Field label="Title">
      <input name="title" defaultValue={`${titleOf(session)} (fork)`} />
    </Field>
  </Dialog>
);

function Switch({ session }: Props) {
  async function submit(values: Partial<Record<string, string>>) {
    if (Object.keys(values).length === 0) return;
    const switched = change("session/update", { ...onScreen(session), ...values, whenIdle: true });
    // During a turn the reply waits for its end, which may need an answer from this page.
    if (session.turn === null) return switched;
    switched.catch(report);
    await readOverview(session.id);
  }
  return (
    <Dialog title="Switch model or account" action="Switch" onSubmit={submit}>
      {session.turn !== null && <p class="note">It takes effect when this turn ends.</p>}
      <ModelField agent={session.agent} cwd={session.cwd} model={session.model ?? undefined} />
      <AccountField agent={session.agent} unchanged={session.account ?? "default"} />
    </Dialog>
  );
}

const Close = ({ session }: Props) => (
  <Dialog
    title={`Close ${titleOf(session)}?`}
    action="Close session"
    onSubmit={() => change("session/close", onScreen(session))}
  >
    <p class="note">
      This stops its turn and ends its processes. The history stays, and you can restore it.
    </p>
  </Dialog>
);

async function totalUsage(session: string) {
  const total: Definitions["usage"] = {};
  for (const row of (await call("usage/list", {})).rows) {
    if (row.session === session && row.partial) total.partial = true;
    for (const key of ["inputTokens", "outputTokens", "costUsd"] as const) {
      if (row.session === session && row[key] !== undefined)
        total[key] = (total[key] ?? 0) + row[key];
    }
  }
  return usageText(total);
}

export function SessionMenu({ session }: Props) {
  const usage = useLoaded(() => totalUsage(session.id), []);
  const limits = session.limits.filter(({ usedPercent }) => usedPercent !== undefined);
  const facts = Object.entries({
    Agent: dotted(session.agent, session.model, session.account),
    Folder: session.cwd,
    Branch: session.worktree?.branch,
    Usage: usage.value ?? usage.error,
    Limits: dotted(
      ...limits.map(({ name, usedPercent = 0 }) => `${name} ${Math.round(usedPercent)}% used`),
    ),
  });
  const isOpen = session.status !== "closed";
  const forms = [
    { label: "Rename", Form: Rename, isOffered: true },
    { label: "Fork", Form: Fork, isOffered: session.capabilities.fork },
    { label: "Switch model or account", Form: Switch, isOffered: isOpen },
    { label: "Close session", Form: Close, isOffered: isOpen },
  ];
  return (
    <Dialog title={titleOf(session)}>
      <dl>
        {facts.map(
          ([name, value]) =>
            value && (
              <>
                <dt>{name}</dt>
                <dd>{value}</dd>
              </>
            ),
        )}
      </dl>
      <div class="menu">
        {forms.map(
          ({ label, Form, isOffered }) =>
            isOffered && (
              <button type="button" onClick={() => openDialog(<Form session={session} />)}>
                {label}
              </button>
            ),
        )}
      </div>
    </Dialog>
  );
}
