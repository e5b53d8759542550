// The Gemini generateContent wire format.

const textOf = (parts = []) => parts.map((part) => part.text ?? "").join("\n");

/** A user message may hold tool results too. They are listed apart, as in the other formats. */
function entriesOf({ role, parts }) {
  const results = parts.filter((part) => part.functionResponse);
  const rest = parts.filter((part) => !part.functionResponse);
  return [
    ...results.map((part) => ({ role: "tool", text: JSON.stringify(part.functionResponse) })),
    ...(rest.length > 0
      ? [{ role: role === "model" ? "assistant" : role, text: textOf(rest) }]
      : []),
  ];
}

const candidates = (parts, fields) => [{ index: 0, content: { role: "model", parts }, ...fields }];

class Stream {
  constructor(write, id) {
    this.write = write;
    this.id = id;
  }

  delta(kind, text) {
    this.#emit({ candidates: candidates([kind === "text" ? { text } : { text, thought: true }]) });
  }

  toolCall({ name, input }) {
    this.#emit({ candidates: candidates([{ functionCall: { name, args: input } }]) });
  }

  finish(tokens) {
    const usageMetadata = {
      promptTokenCount: tokens.input,
      cachedContentTokenCount: tokens.cached,
      candidatesTokenCount: tokens.output - tokens.reasoning,
      thoughtsTokenCount: tokens.reasoning,
      totalTokenCount: tokens.input + tokens.output,
    };
    this.#emit({ candidates: candidates([{ text: "" }], { finishReason: "STOP" }), usageMetadata });
  }

  #emit(fields) {
    this.write(`data: ${JSON.stringify({ responseId: this.id, ...fields })}\n\n`);
  }
}

const STATUSES = { 400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED" };
const DAILY_QUOTA = {
  "@type": "type.googleapis.com/google.rpc.QuotaFailure",
  violations: [{ quotaId: "GenerateRequestsPerDay" }],
};

export const gemini = {
  serves: (path) => /:(streamG|g)enerateContent$/.test(path),

  parse: (headers, body, path) => ({
    key: headers["x-goog-api-key"],
    model: path.match(/models\/(.*):/)[1],
    tools: (body.tools ?? []).flatMap((set) => set.functionDeclarations ?? []).map((t) => t.name),
    history: [
      { role: "system", text: textOf(body.systemInstruction?.parts) },
      ...body.contents.flatMap(entriesOf),
    ],
  }),

  wholeReply: (text, { path }) =>
    path.endsWith(":generateContent") && {
      candidates: candidates([{ text }], { finishReason: "STOP" }),
    },

  limitHeaders: () => ({}),

  errorBody: ({ status, message, resetsAt }) => ({
    error: { code: status, message, status: STATUSES[status], details: resetsAt && [DAILY_QUOTA] },
  }),

  Stream,
};
