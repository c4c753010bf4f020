import { useState } from "react";
import { SharingChoice } from "../filter/saved";
import { useMay } from "../people/me";
import { Modal } from "../prompts/Modal";
import { type Dashboard, type DashboardDraft, useSaving } from "./queries";

interface Props {
  draft: DashboardDraft;
  onSaved: (saved: Dashboard) => void;
  close: () => void;
}

export function DashboardForm({ draft, onSaved, close }: Props) {
  const mayShare = useMay("configure");
  const [name, setName] = useState(draft.name);
  const [shared, setShared] = useState(draft.shared ?? mayShare);
  const saving = useSaving();
  return (
    <Modal
      title={draft.id ? "Rename or share" : "New dashboard"}
      verb="Save"
      isReady={name.trim() !== "" && !saving.isPending}
      error={saving.error}
      submit={() =>
        saving.mutate(
          { ...draft, name, shared },
          { onSuccess: onSaved, onSettled: (saved) => saved && close() },
        )
      }
      close={close}
    >
      <label className="labelled dashboard-form">
        Name
        <input
          className="field"
          maxLength={100}
          value={name}
          onChange={({ target }) => setName(target.value)}
        />
      </label>
      <SharingChoice shared={shared} onChoose={setShared} />
    </Modal>
  );
}
