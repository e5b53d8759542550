// Values in words.

import type { Definitions } from "./api";
import { literal } from "./literal";
import type { Session } from "./types";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const titleOf = (session: Pick<Session, "title" | "name" | "number">) =>
  literal(session.title ?? session.name ?? `Session ${session.number}`);

export const folderOf = ({ cwd }: Session) => literal(cwd.split("/").at(-1) || "/");

export function stateOf({ status, lastOutcome, unread }: Session) {
  if (status === "asking") return { tone: "asking", label: "Needs an answer" };
  if (status === "closed") return { tone: "quiet", label: "Closed" };
  if (status === "external") return { tone: "quiet", label: "Open in a terminal" };
  if (status !== "idle" && status !== "parked") {
    return { tone: "working", label: status.charAt(0).toUpperCase() + status.slice(1) };
  }
  if (lastOutcome === "failed") return { tone: "failed", label: "Failed" };
  if (lastOutcome === "lost") return { tone: "failed", label: "Lost" };
  return unread ? { tone: "done", label: "Finished" } : { tone: "quiet", label: "Idle" };
}

export function age(time: number, now = Date.now()) {
  const minutes = Math.floor((now - time) / 60_000);
  if (minutes < 1) return "now";
  if (minutes < 60) return `${minutes}m`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)}h` : `${Math.floor(minutes / 1440)}d`;
}

export function usageText({ inputTokens, outputTokens, costUsd }: Definitions["usage"]) {
  const figures = [
    inputTokens !== undefined && `${compact.format(inputTokens)} tokens in`,
    outputTokens !== undefined && `${compact.format(outputTokens)} out`,
    costUsd !== undefined && `$${costUsd.toFixed(costUsd < 0.1 ? 3 : 2)}`,
  ];
  return dotted(...figures);
}

export const dotted = (...parts: (string | false | null | undefined)[]) =>
  parts.filter(Boolean).join(" · ");

export const messageOf = (error: unknown) =>
  error instanceof Error ? error.message : String(error);
