import { useQuery } from "@tanstack/react-query";
import { useSyncExternalStore } from "react";
import { queryClient } from "../../api/queryClient";
import { drillQuery } from "./queries";

/** The server reads this cookie, so every request of every tab is made within the drill. */
const COOKIE = "butfor_drill";
const KEPT_SECONDS = 86_400;

const otherTabs = new BroadcastChannel(COOKIE);
const listeners = new Set<() => void>();

function enteredId(): string {
  const cookie = document.cookie.split("; ").find((one) => one.startsWith(`${COOKIE}=`));
  return cookie?.slice(COOKIE.length + 1) ?? "";
}

/** What was loaded before belongs to other runs, or shows causes. */
export function forgetRuns() {
  queryClient.resetQueries({ predicate: ({ queryKey }) => queryKey[0] !== "/drills" });
}

function changed() {
  forgetRuns();
  for (const listener of listeners) listener();
}
otherTabs.onmessage = changed;

export function enterDrill(id: string) {
  if (id === enteredId()) return;
  // biome-ignore lint/suspicious/noDocumentCookie: the next request must carry it, and the Cookie Store API is asynchronous
  document.cookie = `${COOKIE}=${id}; Path=/; SameSite=Strict; Max-Age=${id ? KEPT_SECONDS : 0}`;
  otherTabs.postMessage(id);
  changed();
}

export function leaveDrill() {
  enterDrill("");
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

/** The drill that this browser is in, if any. */
export function useEnteredDrill() {
  const id = useSyncExternalStore(subscribe, enteredId);
  const query = useQuery({ ...drillQuery(id), enabled: id !== "" });
  return { id, query, hidesCauses: id !== "" && !query.data?.result };
}
