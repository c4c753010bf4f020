import { useQuery } from "@tanstack/react-query";
import { Lock } from "lucide-react";
import { resource } from "../../api/queries";
import type { Reply } from "../../api/types";
import { useMay, useMe } from "../people/me";

export function useSavedFilters(enabled = true) {
  return useQuery({ ...resource<Reply<"/saved-filters">>("/saved-filters"), enabled }).data?.items ?? [];
}

/** Sharing concerns the whole project. On an open server there is nobody to keep anything from. */
export function SharingChoice({
  shared,
  onChoose,
}: {
  shared: boolean;
  onChoose: (shared: boolean) => void;
}) {
  const mayShare = useMay("configure");
  if (useMe().open) return null;
  if (!mayShare) return <p className="faint small">Only you will see it.</p>;
  return (
    <label className="row small muted">
      <input type="checkbox" checked={shared} onChange={() => onChoose(!shared)} />
      Share with the project
    </label>
  );
}

export function PrivateMark({ shared }: { shared: boolean }) {
  return !shared && <Lock className="faint" role="img" aria-label="Private" />;
}
