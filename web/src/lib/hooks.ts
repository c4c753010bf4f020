import { useEffect, useState } from "react";

export function useDebounced<Value>(value: Value, delayMs: number): Value {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), delayMs);
    return () => clearTimeout(timer);
  }, [value, delayMs]);
  return settled;
}

/** The text being edited in a field. It starts over whenever the applied value, such as the URL's, changes. */
export function useDraft(applied: string): [string, (text: string) => void] {
  const [draft, setDraft] = useState({ applied, text: applied });
  if (draft.applied !== applied) setDraft({ applied, text: applied });
  return [draft.text, (text) => setDraft({ applied, text })];
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Butfor`;
    return () => {
      document.title = "Butfor";
    };
  }, [title]);
}
