// How each kind of entry looks.

import { Component, type ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Events } from "./api";
import { FileDiff } from "./diff";
import { dotted, verdictOf } from "./format";
import { Icon } from "./icons";
import { Literal } from "./literal";
import { Markdown } from "./markdown";
import { TurnEnd } from "./turn";
import type { Entry, Item } from "./types";

const MAX_OUTPUT_CHARACTERS = 100_000;
// A longer diff starts folded, as does one that is not applied, which its ask shows.
const MAX_OPEN_DIFF_CHARACTERS = 1500;

/** Its content is drawn only while it is open. */
function Fold(props: {
  summary: ComponentChildren;
  quiet?: boolean;
  content: () => ComponentChildren;
}) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details
      class={props.quiet ? "fold quiet" : "fold"}
      onToggle={(event) => setOpen(event.currentTarget.open)}
    >
      <summary>
        <Icon name="chevron" />
        {props.summary}
      </summary>
      {isOpen && props.content()}
    </details>
  );
}

function Output({ value }: { value: unknown }) {
  if (value === undefined || value === "") return null;
  const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  const isCut = text.length > MAX_OUTPUT_CHARACTERS;
  return (
    <pre class="output" tabIndex={0}>
      {isCut && "[Only the end is shown. berth log --json has all of it.]\n"}
      {text.slice(-MAX_OUTPUT_CHARACTERS)}
    </pre>
  );
}

function Status({ item: { status, exitCode } }: { item: Item }) {
  if (!status) return <span class="dot working" role="img" aria-label="Running" />;
  if (exitCode) return <span class="tag failed">exit {exitCode}</span>;
  if (status !== "completed") return <span class={`tag ${status}`}>{status}</span>;
  return (
    <span class="ok" role="img" aria-label="Done">
      <Icon name="check" />
    </span>
  );
}

const Plan = ({ item }: { item: Item }) => (
  <section class="plan" aria-label="Plan">
    <h3>Plan</h3>
    {item.text && <Markdown text={item.text} />}
    <ol>
      {item.steps?.map(({ text, status }) => (
        <li class={status}>
          <span class="step" role="img" aria-label={status.replace("_", " ")}>
            {status === "completed" && <Icon name="check" />}
          </span>
          {text}
        </li>
      ))}
    </ol>
  </section>
);

function ItemView({ item }: { item: Item }) {
  const { kind, changes = [] } = item;
  const text = (item.text ?? "") + (item.tail ?? "");
  if (kind === "text") return <Markdown text={text} />;
  if (kind === "plan") return <Plan item={item} />;
  if (kind === "reasoning") {
    return (
      <Fold
        quiet
        summary={item.status ? "Thought" : "Thinking…"}
        content={() => <Markdown text={text} />}
      />
    );
  }
  if (changes.length > 0) {
    return (
      <div class="changes">
        {changes.map((change) => (
          <FileDiff
            {...change}
            key={`${change.path} ${item.status}`}
            startsOpen={
              item.status === "completed" && change.diff.length < MAX_OPEN_DIFF_CHARACTERS
            }
          />
        ))}
        {item.status && item.status !== "completed" && <Status item={item} />}
      </div>
    );
  }
  const label = item.command ?? item.title ?? item.name ?? kind;
  return (
    <Fold
      quiet={kind === "other"}
      summary={
        <>
          <code class="clip">
            <Literal text={label} />
          </code>
          {kind !== "other" && <Status item={item} />}
        </>
      }
      content={() => (
        <>
          <Output value={item.command ?? item.input ?? item.raw} />
          <Output value={text} />
        </>
      )}
    />
  );
}

function Message({ message, joins }: { message: NonNullable<Entry["message"]>; joins: boolean }) {
  const isOfAgent = !!message.source?.startsWith("agent-");
  const isInDoubt = message.state === "rejected" || message.state === "unconfirmed";
  const note = dotted(
    ...(message.attachments ?? []).map(({ name, path }) => name ?? path ?? "image"),
    isOfAgent && "From another agent",
    joins && "steered",
    isInDoubt && dotted(message.state, message.reason),
  );
  return (
    <div class={isOfAgent ? "message of-agent" : "message"}>
      <div class="verbatim">{message.displayText ?? message.text}</div>
      {note && <small>{note}</small>}
    </div>
  );
}

const Failure = ({ error }: Pick<Events["turnEnded"], "error">) =>
  error ? (
    <>
      <p class="error">
        <strong>Failed.</strong> {error.message}
      </p>
      <Output value={error.stderr} />
    </>
  ) : null;

/** An ask shows elsewhere until it is answered. */
export const isShown = ({ ask }: Entry) =>
  !ask || (ask.resolution !== undefined && ask.resolution.by !== "policy");

function contentOf(entry: Entry, joins: boolean) {
  const { message, item, end, notice, ask } = entry;
  if (message) return <Message message={message} joins={joins} />;
  if (item) return <ItemView item={item} />;
  if (end)
    return (
      <>
        <Failure error={end.error} />
        <TurnEnd end={end} entry={entry} />
      </>
    );
  if (notice?.outputOf) return <Output value={notice.text} />;
  if (!ask?.resolution) return <p class="note">{notice?.text}</p>;
  const { reason, answers } = ask.resolution;
  return (
    <p class="note">
      <Literal text={dotted(verdictOf(ask.resolution), ask.title, answers?.join("; "), reason)} />
    </p>
  );
}

interface Props {
  entry: Entry;
  /** It is the first of a run of one sub-agent's entries. */
  leads: boolean;
  /** Its turn began before it. */
  joins: boolean;
  isFound: boolean;
}

export class EntryView extends Component<Props> {
  override shouldComponentUpdate(next: Props) {
    return (["entry", "leads", "joins", "isFound"] as const).some(
      (key) => next[key] !== this.props[key],
    );
  }

  render({ entry, leads, joins, isFound }: Props) {
    const classes = [
      "entry",
      entry.subagent && "subagent",
      entry.notice?.outputOf && "chore-output",
      entry.takenBack?.conversation && "taken-back",
      isFound && "found",
    ];
    return (
      <div class={classes.filter(Boolean).join(" ")} data-key={entry.seq}>
        {entry.subagent && leads && <h3>Sub-agent</h3>}
        {entry.cut && entry.item?.kind === "text" && (
          <p class="note">Only the end is shown. berth log has all of it.</p>
        )}
        {contentOf(entry, joins)}
      </div>
    );
  }
}
