import { useSyncExternalStore } from "react";

const listeners = new Set<() => void>();
let answered = true;

export function noteAnswer(hasCome: boolean): void {
  answered = hasCome;
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Whether the last request got no answer. */
export function useServerIsLost(): boolean {
  return useSyncExternalStore(subscribe, () => !answered);
}
