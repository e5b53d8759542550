// The messages that wait for their turn.

import { call, change } from "./connection";
import { Dialog, Field, openDialog } from "./dialog";
import { useLoaded } from "./hooks";
import { IconButton } from "./icons";
import { onScreen } from "./overview";
import { report } from "./toast";
import type { Session } from "./types";

// In a dialog, the new text stays on screen if the message is sent meanwhile.
const Edit = ({ session, message, text }: { session: Session; message: string; text: string }) => (
  <Dialog
    title="Edit the message"
    action="Save"
    onSubmit={(values) =>
      change("message/edit", { ...onScreen(session), message, text: values.text ?? "" })
    }
  >
    <Field label="Text">
      <textarea name="text" rows={6} defaultValue={text} required />
    </Field>
  </Dialog>
);

export function Queue({ session }: { session: Session }) {
  const { value } = useLoaded(() => call("queue/list", { session: session.id }), [session]);
  const waiting =
    value?.messages.filter(({ state }) => state === "queued" || state === "held") ?? [];
  if (waiting.length === 0) return null;
  return (
    <section class="queue" aria-label="Queue">
      <ol>
        {waiting.map(({ message, state, text, displayText }) => (
          <li key={message}>
            <span class="tag">{state}</span>
            <span class="clip">{displayText ?? text}</span>
            <IconButton
              icon="edit"
              label="Edit"
              onClick={() => openDialog(<Edit session={session} message={message} text={text} />)}
            />
            <IconButton
              icon="close"
              label="Withdraw"
              onClick={() =>
                change("message/withdraw", { ...onScreen(session), message }).catch(report)
              }
            />
          </li>
        ))}
      </ol>
      {session.held > 0 && (
        <button onClick={() => change("queue/resume", onScreen(session)).catch(report)}>
          Resume the queue
        </button>
      )}
    </section>
  );
}
