// The page trades the token for a pass: a cookie that it cannot read, and a key that it keeps.

import { keep, recall } from "./storage";

let unstoredKey = "";

export const key = () => `berth.${unstoredKey || (recall<string>("key") ?? "")}`;

/** Takes the token, or a link that holds it. */
export async function signIn(text: string) {
  const token = /[0-9a-f]{64}/.exec(text)?.[0] ?? "";
  const headers = { Authorization: `Bearer ${token}` };
  const response = await fetch("/pass", { method: "POST", headers }).catch(() => {
    throw new Error("The server does not answer. Check that berth web is running.");
  });
  if (response.status === 401) {
    throw new Error("That token is wrong or was rotated. Use the link that berth web prints.");
  }
  const reply = await response.text();
  if (!response.ok) throw new Error(reply);
  unstoredKey = keep("key", reply) ? "" : reply;
}

/** False too when the server cannot be reached. */
export async function isSignedOut() {
  const response = await fetch("/pass", { headers: { "Berth-Key": key() } }).catch(() => null);
  return response?.status === 401;
}
