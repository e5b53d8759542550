import { signal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import { call } from "./connection";
import { age, dotted, titleOf } from "./format";
import { useLoaded } from "./hooks";
import { IconLink } from "./icons";
import { sessionLink } from "./route";

const TYPING_PAUSE_MS = 150;

// They outlive the view, so that going back from a hit shows the others.
const typed = signal("");
const query = signal("");

export function Search() {
  const field = useRef<HTMLInputElement>(null);
  useEffect(() => field.current?.focus(), []);
  useEffect(() => {
    const timer = setTimeout(() => (query.value = typed.value.trim()), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed.value]);
  const text = query.value;
  const { value, error } = useLoaded(
    async () => (text ? call("history/search", { text }) : undefined),
    [text],
  );
  return (
    <>
      <header class="bar">
        <span class="narrow">
          <IconLink icon="back" label="All sessions" href="#/" />
        </span>
        <input
          ref={field}
          type="search"
          aria-label="Search every session"
          placeholder="Search every session"
          value={typed.value}
          onInput={(event) => (typed.value = event.currentTarget.value)}
        />
      </header>
      <div class="scroller">
        <div class="column">
          {error && (
            <p class="error" role="alert">
              {error}
            </p>
          )}
          {!text && (
            <p class="empty">Finds messages, replies and tool output that have every word.</p>
          )}
          {value?.hits.length === 0 && <p class="empty">Nothing has all of those words.</p>}
          {value?.hits.map((hit) => (
            <a class="hit" key={hit.seq} href={sessionLink(hit.session, hit.seq)}>
              <span class="source">
                <strong>{titleOf(hit)}</strong> {dotted(hit.agent, hit.kind, age(hit.time))}
              </span>
              {hit.snippet}
            </a>
          ))}
          {value?.more && <p class="note centred">There are more. Add a word to narrow them.</p>}
        </div>
      </div>
    </>
  );
}
