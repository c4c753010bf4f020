import { useState } from "react";
import { TextField } from "../../ui/fields";
import { Modal } from "../../ui/Modal";
import { SharingChoice } from "../filter/saved";
import { useMay } from "../people/me";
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
      width={420}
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
      <TextField label="Name" maxLength={100} value={name} onChange={setName} />
      <SharingChoice shared={shared} onChoose={setShared} />
    </Modal>
  );
}
