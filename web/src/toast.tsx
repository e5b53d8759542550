// The one place for a failure that has no form to be shown in.

import { signal } from "@preact/signals";
import { messageOf } from "./format";
import { IconButton } from "./icons";

const message = signal("");

export function report(error: unknown) {
  message.value = messageOf(error);
}

export function Toast() {
  if (!message.value) return null;
  return (
    <div class="toast" role="alert">
      <span>{message.value}</span>
      <IconButton icon="close" label="Dismiss" onClick={() => (message.value = "")} />
    </div>
  );
}
