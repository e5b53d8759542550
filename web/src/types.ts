// Short names for the API's types, which api.ts takes from the schema.

import type { Definitions, Events, Results, Type } from "./api";

export type Session = Definitions["session"];
export type Ask = Results["ask/list"]["asks"][number];
export type Item = Definitions["itemFields"] & Partial<Events["itemCompleted"]>;

export type JournalEvent = {
  [Name in keyof Events]: Omit<Definitions["event"], "type" | "data"> & {
    type: (typeof Type)[Name];
    data: Events[Name];
  };
}[keyof Events];
