// An open ask, with all that is needed to answer it.

import { useState } from "preact/hooks";
import type { Params } from "./api";
import { changeNow, link } from "./connection";
import { Diff, Folder, isDiff } from "./diff";
import { dotted, folderOf, titleOf } from "./format";
import { useAction, useStillness } from "./hooks";
import { Literal, literal } from "./literal";
import { asks as openAsks, findSession, readOverview } from "./overview";
import { sessionLink } from "./route";
import { report } from "./toast";
import type { Ask } from "./types";

const TEXT_FIELD = { type: "text" } as const;
const SECRET_FIELD = { type: "password", autocomplete: "off" } as const;

const keyOf = ({ session, ask }: Ask) => `${session} ${ask}`;

interface Answering {
  answer: (answer: Pick<Params["ask/answer"], "decision" | "reason" | "answers">) => void;
  /** Only the buttons are, so that typing is never cut off. */
  disabled: boolean;
}

function Approval(props: Answering & { takesReason: boolean; always: string | undefined }) {
  const { answer, disabled, takesReason, always } = props;
  const [reason, setReason] = useState("");
  return (
    <div class="actions">
      {takesReason && (
        <input
          aria-label="Reason to deny"
          placeholder="Reason to deny (optional)"
          value={reason}
          onInput={(event) => setReason(event.currentTarget.value)}
        />
      )}
      <button
        disabled={disabled}
        onClick={() => answer({ decision: "deny", reason: reason || undefined })}
      >
        Deny
      </button>
      <button
        disabled={disabled}
        title={
          always
            ? `Also allow ${literal(always)}, for the rest of the session`
            : "It is asked each time"
        }
        onClick={() => answer({ decision: "allow_always" })}
      >
        Always
      </button>
      <button disabled={disabled} class="primary" onClick={() => answer({ decision: "allow" })}>
        Allow
      </button>
    </div>
  );
}

function Questions({
  questions = [],
  title,
  answer,
  disabled,
}: Pick<Ask, "questions" | "title"> & Answering) {
  const [given, setGiven] = useState(questions.map(() => ({ chosen: [] as string[], typed: "" })));
  const answers = given.map(({ chosen, typed }) =>
    [...chosen, typed.trim()].filter(Boolean).join(", "),
  );
  const give = (index: number, chosen: string[], typed: string) =>
    setGiven(given.map((old, at) => (at === index ? { chosen, typed } : old)));
  const submit = (event: Event) => {
    event.preventDefault();
    answer({ answers });
  };
  return (
    <form onSubmit={submit}>
      {questions.map(({ text, choices, multiple, secret }, index) => {
        const { chosen = [], typed = "" } = given[index] ?? {};
        const choose = (label: string) => {
          if (!multiple)
            return questions.length === 1 ? answer({ answers: [label] }) : give(index, [label], "");
          const others = chosen.filter((other) => other !== label);
          give(index, chosen.includes(label) ? others : [...others, label], typed);
        };
        return (
          <div class="question" role="group" aria-label={text}>
            {text !== title && (
              <p>
                <Literal text={text} />
              </p>
            )}
            {choices.map(({ label, description }) => (
              <button
                disabled={disabled}
                type="button"
                class="choice"
                aria-pressed={chosen.includes(label)}
                onClick={() => choose(label)}
              >
                <span>
                  <Literal text={label} />
                </span>
                {description && (
                  <small>
                    <Literal text={description} />
                  </small>
                )}
              </button>
            ))}
            <input
              {...(secret ? SECRET_FIELD : TEXT_FIELD)}
              aria-label="Your own answer"
              placeholder="Your own answer"
              value={typed}
              onInput={(event) => give(index, multiple ? chosen : [], event.currentTarget.value)}
            />
          </div>
        );
      })}
      <div class="actions">
        <button disabled={disabled} type="button" onClick={() => answer({ decision: "deny" })}>
          Decline
        </button>
        <button class="primary" disabled={disabled || !answers.every(Boolean)}>
          Answer
        </button>
      </div>
    </form>
  );
}

function AskCard({ ask, namesSession }: { ask: Ask; namesSession: boolean }) {
  const { isBusy, run } = useAction();
  // A tap that was meant for what has just left this place must not answer this ask.
  const card = useStillness(() => openAsks.peek().map(keyOf).join());
  const session = findSession(ask.session);
  const shown = { session: ask.session, ifGeneration: ask.generation, ask: ask.ask };
  // The card is gone by the time that another client's answer is reported.
  const answer: Answering["answer"] = (given) => {
    if (!card.isStillNow()) return;
    void run(() =>
      changeNow("ask/answer", { ...shown, ...given }).then(() => readOverview(), report),
    );
  };
  const disabled = isBusy || !card.isStill || link.value !== "online";
  const { detail, title } = ask;
  return (
    <article ref={card.ref} class="ask" aria-label={`Ask: ${title}`}>
      {namesSession && session && (
        <p class="source clip">
          <a href={sessionLink(session.id)}>{titleOf(session)}</a>{" "}
          {dotted(session.agent, folderOf(session))}
        </p>
      )}
      <h3>
        <Literal text={detail?.trim() === title ? "Allow this?" : title} />
      </h3>
      {detail && (
        <div class="detail" tabIndex={0}>
          {isDiff(detail) ? (
            <Folder.Provider value={session?.cwd ?? ""}>
              <Diff diff={detail} />
            </Folder.Provider>
          ) : (
            <pre>
              <Literal text={detail} />
            </pre>
          )}
        </div>
      )}
      {ask.expires && (
        <small>Denied at {new Date(ask.expires).toLocaleTimeString()} if unanswered</small>
      )}
      {ask.kind === "question" ? (
        <Questions questions={ask.questions} title={title} answer={answer} disabled={disabled} />
      ) : (
        <Approval
          always={ask.always}
          answer={answer}
          disabled={disabled}
          takesReason={session?.capabilities.denyReason ?? false}
        />
      )}
    </article>
  );
}

export const Asks = ({ asks, namesSession = false }: { asks: Ask[]; namesSession?: boolean }) => (
  <>
    {asks.map((ask) => (
      <AskCard key={keyOf(ask)} ask={ask} namesSession={namesSession} />
    ))}
  </>
);
