import { useState } from "react";
import { useMe } from "../people/me";

function read<Draft>(place: string): Draft | null {
  return JSON.parse(sessionStorage.getItem(place) ?? "null");
}

function keep(place: string, draft: unknown): void {
  sessionStorage.removeItem(place);
  try {
    if (draft) sessionStorage.setItem(place, JSON.stringify(draft));
  } catch {
    // Beyond the browser's quota, a draft lasts as long as its page.
  }
}

/** An edit that outlasts a reload and a visit to another page. It stays in this tab and goes with it. */
export function useKeptDraft<Draft>(key: string, start: Draft) {
  const { project, person } = useMe();
  const place = JSON.stringify(["butfor_draft", project.id, person?.id, key]);
  const [kept, setKept] = useState(() => ({ place, draft: read<Draft>(place) }));
  if (kept.place !== place) setKept({ place, draft: read<Draft>(place) });

  function change(draft: Draft | null) {
    keep(place, draft);
    setKept({ place, draft });
  }

  return {
    draft: kept.draft ?? start,
    isEdited: kept.draft !== null,
    setDraft: (draft: Draft) => change(JSON.stringify(draft) === JSON.stringify(start) ? null : draft),
    discard: () => change(null),
  };
}
