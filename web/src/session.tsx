// One session: its transcript and composer, or its diff.

import { signal } from "@preact/signals";
import { useEffect, useMemo } from "preact/hooks";
import { Asks } from "./ask";
import { Composer } from "./composer";
import { call, change } from "./connection";
import { openDialog } from "./dialog";
import { FileDiff, filesOf } from "./diff";
import { changesOf, dotted, folderOf, stateOf, titleOf } from "./format";
import { SessionMenu } from "./forms";
import { useAction, useLoaded } from "./hooks";
import { IconButton, IconLink } from "./icons";
import { Literal } from "./literal";
import { asks, onScreen } from "./overview";
import { Queue } from "./queue";
import { sessionLink } from "./route";
import { report } from "./toast";
import { Transcript } from "./transcript";
import type { Session } from "./types";

// Further files start folded.
const MAX_OPEN_FILES = 12;

const isVisible = signal(!document.hidden);
addEventListener("visibilitychange", () => (isVisible.value = !document.hidden));

function Closed({ session }: { session: Session }) {
  const { isBusy, error, run } = useAction();
  return (
    <div class="closed">
      <span class={error ? "error" : "note"} role="status">
        {error || "This session is closed."}
      </span>
      <button
        class="primary"
        disabled={isBusy}
        onClick={() => run(() => change("session/restore", onScreen(session)))}
      >
        Restore
      </button>
    </div>
  );
}

export function SessionView({ session, seq }: { session: Session; seq?: number }) {
  const { id, pending } = session;
  const { tone, label } = stateOf(session);
  const isSeen = session.unread && isVisible.value;
  useEffect(() => void (isSeen && change("session/seen", { session: id }).catch(report)), [isSeen]);
  const switching = dotted(pending?.model, pending?.account);
  return (
    <>
      <header class="bar">
        <span class="narrow">
          <IconLink icon="back" label="All sessions" href="#/" />
        </span>
        <div class="heading">
          <h1 class="clip">{titleOf(session)}</h1>
          <p class="clip">
            <span class={`dot ${tone}`} /> <span role="status">{label}</span>
            {" · "}
            {dotted(
              session.agent,
              session.model,
              switching && `switching to ${switching}`,
              !session.worktree && folderOf(session),
              changesOf(session),
            )}
          </p>
        </div>
        <IconLink icon="diff" label="Show the diff" href={`#/diff/${id}`} />
        <IconButton
          icon="more"
          label="Session actions"
          onClick={() => openDialog(<SessionMenu session={session} />)}
        />
      </header>
      <Transcript key={seq} session={id} seq={seq}>
        <Asks asks={asks.value.filter((ask) => ask.session === id)} />
        {tone === "working" && (
          <p class="note progress" aria-hidden="true">
            <span class="dot working" />
            {session.stall ? <Literal text={`${label}: ${session.stall.message}`} /> : `${label}…`}
          </p>
        )}
      </Transcript>
      <footer class="column">
        <Queue session={session} />
        {session.status === "closed" ? (
          <Closed session={session} />
        ) : (
          <Composer session={session} />
        )}
      </footer>
    </>
  );
}

export function DiffView({ session }: { session: Session }) {
  const { value, error } = useLoaded(
    () => call("session/diff", { session: session.id }),
    [session.turn],
  );
  const files = useMemo(() => filesOf(value?.diff ?? ""), [value]);
  return (
    <>
      <header class="bar">
        <IconLink icon="back" label="Back to the session" href={sessionLink(session.id)} />
        <div class="heading">
          <h1>Diff</h1>
          <p class="clip">
            {dotted(
              titleOf(session),
              value && `${files.length} ${files.length === 1 ? "file" : "files"}`,
            )}
          </p>
        </div>
      </header>
      <div class="scroller">
        <div class="column wide">
          {error && (
            <p class="error" role="alert">
              {error}
            </p>
          )}
          {value?.omitted.map(({ path, reason }) => (
            <p class="error">
              {path} is not shown: {reason}.
            </p>
          ))}
          {!error && files.length === 0 && !value?.omitted.length && (
            <p class="empty">{value ? "This session has changed nothing." : "Loading…"}</p>
          )}
          {files.map((file, index) => (
            <FileDiff {...file} startsOpen={index < MAX_OPEN_FILES} />
          ))}
        </div>
      </div>
    </>
  );
}
