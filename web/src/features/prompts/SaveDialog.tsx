import { useState } from "react";
import { ask } from "../../api/client";
import { TextField } from "../../ui/fields";
import { Modal } from "../../ui/Modal";
import { Notice } from "../../ui/marks";
import { Loaded } from "../../ui/states";
import { type Checked, useChecks, Warnings } from "./checks";
import type { PromptContent } from "./content";
import { Differences } from "./Differences";
import { promptPath, usePromptChange, type Version } from "./queries";

interface Props {
  /** Without one, the dialog asks. */
  name?: string;
  /** The version that the edit began from. */
  startedFrom?: number;
  content: PromptContent;
  onSaved: (version: Version) => void;
  onClose: () => void;
}

function Review({ checked, name, startedFrom }: { checked: Checked; name: string; startedFrom?: number }) {
  const { problem, warnings, diff } = checked;
  if (problem) return <Notice tone="bad">{problem}</Notice>;
  return (
    <>
      <Warnings warnings={warnings} />
      {diff && startedFrom !== undefined && startedFrom !== diff.from_version && (
        <Notice tone="accent">
          You began from version {startedFrom}, and the latest is {diff.from_version}.
        </Notice>
      )}
      {diff && (
        <>
          <h3>
            Changes from version {diff.from_version} of {name}
          </h3>
          <Differences difference={diff} />
        </>
      )}
      <p className="faint small">Saving moves no label. Applications get the version once you promote it.</p>
    </>
  );
}

export function SaveDialog({ name: given, startedFrom, content, onSaved, onClose }: Props) {
  const [typed, setTyped] = useState("");
  const [note, setNote] = useState("");
  const [allowsSecrets, setAllowsSecrets] = useState(false);
  const name = given ?? typed.trim();
  const checks = useChecks(content, { compare_with: name || undefined });
  const { problem, warnings = [], diff } = checks.data ?? {};
  const hasSecret = warnings.some(({ kind }) => kind === "secret");
  const save = usePromptChange(() =>
    ask<{ version: Version }>("POST", promptPath(name, "versions"), {
      ...content,
      note,
      // The server refuses if its latest version is not the one that this dialog compared with.
      base_version: diff?.name === name ? diff.from_version : 0,
      allow_secrets: allowsSecrets,
    }),
  );
  const isSound = problem === null && (allowsSecrets || !hasSecret) && diff?.sections.length !== 0;
  return (
    <Modal
      title={given ? `Save a new version of ${given}` : "Save as a prompt"}
      verb="Save"
      isReady={isSound && name !== "" && !save.isPending}
      error={save.error}
      submit={() => save.mutate(null, { onSuccess: ({ version }) => onSaved(version) })}
      close={onClose}
    >
      {!given && (
        <TextField
          label="Name"
          required
          maxLength={100}
          placeholder="support"
          value={typed}
          onChange={setTyped}
        />
      )}
      <TextField
        label="Note"
        maxLength={1000}
        placeholder="What changed, and why"
        value={note}
        onChange={setNote}
      />
      <Loaded query={checks}>
        {(checked) => (
          <Review checked={checked} name={checked.diff?.name ?? name} startedFrom={startedFrom} />
        )}
      </Loaded>
      {hasSecret && (
        <label className="row">
          <input
            type="checkbox"
            checked={allowsSecrets}
            onChange={(event) => setAllowsSecrets(event.target.checked)}
          />
          It is no real secret. Save it as it is.
        </label>
      )}
    </Modal>
  );
}
