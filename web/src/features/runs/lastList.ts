import { useLocation } from "@tanstack/react-router";
import { useEffect } from "react";
import type { Selection } from "../../api/queries";

declare module "@tanstack/react-router" {
  interface HistoryState {
    backToList?: boolean;
  }
}

/** The list that the reader came from and the run opened since, so that they can go on where they were. */
export const lastList: { selection: Selection; historyKey?: string; traceId?: string } = { selection: {} };

/** Remembers the list. On the way back to it, focuses the row of the run that was open. */
export function useLastList(selection: Selection): void {
  const { pathname, state } = useLocation();
  // The address changes a moment before the list leaves the page.
  const isShown = pathname === "/runs";
  useEffect(() => {
    if (!isShown) return;
    const isReturn = state.backToList || state.key === lastList.historyKey;
    const rows = [...document.querySelectorAll<HTMLAnchorElement>("main a[data-stop]")];
    if (isReturn && rows.length > 1)
      rows.find((row) => row.pathname.split("/")[2] === lastList.traceId)?.focus();
    Object.assign(lastList, { selection, historyKey: state.key, traceId: undefined });
  }, [isShown, state, selection]);
}
