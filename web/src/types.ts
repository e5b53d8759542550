// Short names for the API's types, which api.ts takes from the schema.

import type { Definitions, Events, Results } from "./api";

export type Session = Definitions["session"];
export type Ask = Results["ask/list"]["asks"][number];
export type Item = Definitions["itemFields"] & Partial<Events["item.completed"]>;

export type JournalEvent = {
  [Type in keyof Events]: Omit<Definitions["event"], "type" | "data"> & {
    type: Type;
    data: Events[Type];
  };
}[keyof Events];
