// Unified diffs. Every line is shown, whatever its shape, since an approval may hang on it.

import { diffWordsWithSpace } from "diff";
import { createContext } from "preact";
import { useContext, useMemo, useState } from "preact/hooks";
import { Icon } from "./icons";
import { Literal } from "./literal";

const LINES_AT_ONCE = 500;
const MAX_WORD_EDITS = 12;

interface Line {
  kind: "added" | "removed" | "same" | "hunk" | "header";
  text: string;
  number?: number;
}

/** The session's folder. Paths within it are shown from there. */
export const Folder = createContext("");

const within = (folder: string, path: string) =>
  folder && path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : path;

export const isDiff = (text: string) => /^(diff --git |--- .*\n\+\+\+ |@@ -\d)/.test(text);

function linesOf(diff: string) {
  const left = { before: 0, after: 0 };
  let number = 0;
  return diff
    .replace(/\n$/, "")
    .split("\n")
    .map((text): Line => {
      const hunk = /^@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(text);
      if (hunk) {
        [left.before, number, left.after] = [
          Number(hunk[1] ?? 1),
          Number(hunk[2]),
          Number(hunk[3] ?? 1),
        ];
        return { kind: "hunk", text };
      }
      const isInHunk = left.before > 0 || left.after > 0;
      if (!isInHunk && /^(--- |\+\+\+ |diff --git |index )/.test(text))
        return { kind: "header", text };
      if (text.startsWith("-")) {
        left.before--;
        return { kind: "removed", text };
      }
      const isAdded = text.startsWith("+");
      if (!isAdded && (!isInHunk || text.startsWith("\\"))) return { kind: "hunk", text };
      if (!isAdded) left.before--;
      left.after--;
      return { kind: isAdded ? "added" : "same", text, number: isInHunk ? number++ : undefined };
    });
}

/** Where one line replaces one line, the words that differ stand out. */
function Words({ lines, index, line }: { lines: Line[]; index: number; line: Line }) {
  const first = line.kind === "removed" ? index : index - 1;
  const [above, before, after, below] = [-1, 0, 1, 2].map((offset) => lines[first + offset]);
  const isPair =
    before?.kind === "removed" &&
    after?.kind === "added" &&
    above?.kind !== "removed" &&
    below?.kind !== "added";
  const parts =
    isPair &&
    diffWordsWithSpace(before.text.slice(1), after.text.slice(1), {
      maxEditLength: MAX_WORD_EDITS,
    });
  if (!parts) return <Literal text={line.text} />;
  const own = parts.filter((part) => (line.kind === "added" ? !part.removed : !part.added));
  return (
    <>
      {line.text[0]}
      {own.map(({ added, removed, value }) => (
        <span class={added || removed ? "word" : undefined}>
          <Literal text={value} />
        </span>
      ))}
    </>
  );
}

export function Diff({ diff, isNamed = false }: { diff: string; isNamed?: boolean }) {
  const [shown, setShown] = useState(LINES_AT_ONCE);
  const folder = useContext(Folder);
  return useMemo(() => {
    const lines = linesOf(diff).flatMap((line, index, all) => {
      if (line.kind !== "header") return [line];
      // The two lines that name one file become one.
      const path = line.text.slice("--- ".length);
      if (isNamed || all[index + 1]?.text === `+++ ${path}`) return [];
      return [line.text === `+++ ${path}` ? { ...line, text: within(folder, path) } : line];
    });
    return (
      <div class="diff">
        {lines.slice(0, shown).map((line, index) => (
          <div class={line.kind}>
            <span class="number" aria-hidden="true">
              {line.number}
            </span>
            <code>
              <Words lines={lines} index={index} line={line} />
            </code>
          </div>
        ))}
        {lines.length > shown && (
          <button type="button" class="plain" onClick={() => setShown(shown + LINES_AT_ONCE)}>
            Show more of the {lines.length - shown} lines left
          </button>
        )}
      </div>
    );
  }, [diff, shown, isNamed, folder]);
}

export function FileDiff({
  path,
  diff,
  startsOpen,
}: {
  path: string;
  diff: string;
  startsOpen: boolean;
}) {
  const [isOpen, setOpen] = useState(startsOpen);
  const folder = useContext(Folder);
  const kinds = useMemo(() => linesOf(diff).map(({ kind }) => kind), [diff]);
  const count = (wanted: Line["kind"]) => kinds.filter((kind) => kind === wanted).length;
  return (
    <details class="fold" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Icon name="chevron" />
        <code class="clip" title={path}>
          <Literal text={within(folder, path)} />
        </code>
        <span class="tally">
          <ins>+{count("added")}</ins> <del>−{count("removed")}</del>
        </span>
      </summary>
      {isOpen && <Diff diff={diff} isNamed />}
    </details>
  );
}

/** Cuts a diff of several files into one for each. */
export function filesOf(diff: string) {
  const start = diff.startsWith("diff --git ") ? /^(?=diff --git )/m : /^(?=--- .*\n\+\+\+ )/m;
  return diff
    .split(start)
    .filter((part) => part.trim())
    .map((part) => {
      const patterns = [
        /^\+\+\+ (?!\/dev\/null)(?:b\/)?(.*)/m,
        /^--- (?:a\/)?(.*)/m,
        /^diff --git .* "?b\/(.*)/,
      ];
      const path = patterns.map((pattern) => pattern.exec(part)?.[1]).find(Boolean);
      return {
        path: path?.trim() ?? "Changes",
        diff: part.replace(/^(GIT binary patch\n).*/ms, "$1"),
      };
    });
}
