import { useEffect, useState } from "preact/hooks";
import { messageOf } from "./format";

/** Runs `load` when `inputs` change. The last value stays until the next one has come. */
export function useLoaded<T>(load: () => Promise<T>, inputs: unknown[]) {
  const [state, setState] = useState<{ value?: T; error?: string }>({});
  useEffect(() => {
    let isCurrent = true;
    load().then(
      (value) => isCurrent && setState({ value }),
      (error: unknown) => isCurrent && setState({ error: messageOf(error) }),
    );
    return () => void (isCurrent = false);
  }, inputs);
  return state;
}

/** An action that takes time and may be refused. */
export function useAction() {
  const [state, setState] = useState({ isBusy: false, error: "" });
  async function run(action: () => Promise<unknown>) {
    setState({ isBusy: true, error: "" });
    try {
      await action();
      setState({ isBusy: false, error: "" });
    } catch (error) {
      setState({ isBusy: false, error: messageOf(error) });
    }
  }
  return { ...state, run };
}
