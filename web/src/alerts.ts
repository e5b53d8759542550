// Getting a person's attention: the count in the title, and notifications.

import { effect, signal } from "@preact/signals";
import { Type } from "./api";
import { titleOf } from "./format";
import { literal } from "./literal";
import { asks, findSession } from "./overview";
import { sessionLink } from "./route";
import type { JournalEvent } from "./types";

export const permission = signal("Notification" in window ? Notification.permission : "denied");

export async function askPermission() {
  permission.value = await Notification.requestPermission();
}

function headlineOf({ type, data }: JournalEvent) {
  if (type === Type.askOpened && !data.automatic) return `Needs an answer: ${data.title}`;
  if (type !== Type.turnEnded || data.outcome === "interrupted") return undefined;
  return data.outcome === "completed" ? "Finished" : (data.error?.message ?? "The turn was lost");
}

export async function notify(event: JournalEvent) {
  const body = headlineOf(event);
  const session = findSession(event.session);
  if (!body || permission.value !== "granted" || document.hasFocus()) return;
  const registration = await navigator.serviceWorker.ready;
  // Several tabs show one notification between them, by its tag.
  await registration.showNotification(session ? titleOf(session) : "berth", {
    body: literal(body),
    tag: String(event.seq),
    icon: "/icon.png",
    data: sessionLink(event.session),
  });
}

export function startAlerts() {
  effect(() => {
    const count = asks.value.length;
    document.title = count > 0 ? `(${count}) berth` : "berth";
    if ("setAppBadge" in navigator) navigator.setAppBadge(count).catch(() => {});
  });
  if (!("serviceWorker" in navigator)) return;
  // The page works without it, as in a private window.
  navigator.serviceWorker.register("/worker.js").catch(() => (permission.value = "denied"));
  navigator.serviceWorker.onmessage = ({ data }) => (location.hash = String(data));
}
