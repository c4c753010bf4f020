import { useMutation } from "@tanstack/react-query";
import { Pencil } from "lucide-react";
import { useState } from "react";
import { patch } from "../api/client";
import { queryClient } from "../api/queryClient";
import { TextField } from "./fields";
import { Modal } from "./Modal";

const VERB = "Edit the description";

/** `path` is that of the thing which has it, in the API. */
export function EditDescription({ path, description }: { path: string; description: string }) {
  const [draft, setDraft] = useState<string>();
  const change = useMutation({
    mutationFn: () => patch(path, { description: draft }),
    onSuccess: () => queryClient.invalidateQueries().then(() => setDraft(undefined)),
  });
  return (
    <>
      <button
        type="button"
        className="icon-button"
        title={VERB}
        aria-label={VERB}
        onClick={() => setDraft(description)}
      >
        <Pencil />
      </button>
      {draft !== undefined && (
        <Modal
          title={VERB}
          verb="Save"
          width={560}
          isReady={!change.isPending}
          error={change.error}
          submit={change.mutate}
          close={() => setDraft(undefined)}
        >
          <TextField label="What it is for" maxLength={2000} value={draft} onChange={setDraft} />
        </Modal>
      )}
    </>
  );
}
