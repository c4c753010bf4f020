import { useEffect, useEffectEvent } from "react";

function isTyping(target: EventTarget | null): boolean {
  const fields = "input:not([type=checkbox]), textarea, select, [role=dialog]";
  return target instanceof Element && target.closest(fields) !== null;
}

/** Keys by `KeyboardEvent.key`, or "Mod+k" for Ctrl or Cmd. Plain keys rest while the user types. */
export function useKeys(bindings: Record<string, (() => void) | undefined>): void {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    const modified = event.ctrlKey || event.metaKey;
    if (event.defaultPrevented || event.altKey || (!modified && isTyping(event.target))) return;
    const action = bindings[modified ? `Mod+${event.key}` : event.key];
    if (!action) return;
    event.preventDefault();
    action();
  });
  useEffect(() => {
    window.addEventListener("keydown", onKey);
    return () => window.removeEventListener("keydown", onKey);
  }, []);
}

/** Moves the focus among the page's `data-stop` elements: its rows, answers, messages or steps. */
export function moveFocus(step: 1 | -1): void {
  const stops = [...document.querySelectorAll<HTMLElement>("main [data-stop]")];
  const current = stops.findIndex((stop) => stop.contains(document.activeElement));
  const next = stops[current < 0 ? 0 : current + step];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

export function useRowKeys(): void {
  useKeys({ j: () => moveFocus(1), k: () => moveFocus(-1) });
}
