import { useId, useState } from "react";
import { ask } from "../../api/client";
import { Modal } from "../../ui/Modal";
import { Between } from "./Comparing";
import { PRODUCTION } from "./parts";
import { type Label, type Prompt, promptPath, usePromptChange } from "./queries";

function Note({ note, change }: { note: string; change: (note: string) => void }) {
  return (
    <label className="labelled grow">
      Note
      <input
        className="field"
        maxLength={1000}
        placeholder="Why"
        value={note}
        onChange={(event) => change(event.target.value)}
      />
    </label>
  );
}

function Consequence({ name, label, from, to }: { name: string; label: string; from?: number; to: number }) {
  if (from === to) return <p className="muted">{label} is at this version already.</p>;
  return (
    <>
      <p>
        <strong>{label}</strong> {from ? `moves from version ${from} to` : "will point at"} version {to}.{" "}
        <span className="muted">Applications that fetch it change over when they next refresh.</span>
      </p>
      {from && <Between name={name} from={from} to={to} />}
    </>
  );
}

export function Promote({ prompt, version, close }: { prompt: Prompt; version: number; close: () => void }) {
  const { name, labels } = prompt;
  const [typed, setTyped] = useState(PRODUCTION);
  const [note, setNote] = useState("");
  const suggestions = useId();
  const label = typed.trim();
  const from = labels.find((one) => one.label === label)?.version;
  const move = usePromptChange(() =>
    ask("PUT", promptPath(name, "labels", label), { version, expected_version: from ?? 0, note }),
  );
  return (
    <Modal
      title={`Promote version ${version} of ${name}`}
      verb="Promote"
      isReady={label !== "" && from !== version && !move.isPending}
      error={move.error}
      submit={() => move.mutate(null, { onSuccess: close })}
      close={close}
    >
      <div className="row">
        <label className="labelled">
          Label
          <input
            className="field"
            list={suggestions}
            maxLength={50}
            value={typed}
            onChange={(event) => setTyped(event.target.value)}
          />
        </label>
        <datalist id={suggestions}>
          {[...new Set([PRODUCTION, "staging", ...labels.map((one) => one.label)])].map((one) => (
            <option key={one} value={one} />
          ))}
        </datalist>
        <Note note={note} change={setNote} />
      </div>
      {label && <Consequence name={name} label={label} from={from} to={version} />}
    </Modal>
  );
}

export function RollBack({ name, of, close }: { name: string; of: Label; close: () => void }) {
  const { label, version, rollback_version: to } = of;
  const [note, setNote] = useState("");
  const rollback = usePromptChange(() =>
    ask("POST", promptPath(name, "labels", label, "rollbacks"), { expected_version: version, note }),
  );
  return (
    <Modal
      title={`Roll back ${label} of ${name}`}
      verb="Roll back"
      isReady={to !== null && !rollback.isPending}
      error={rollback.error}
      submit={() => rollback.mutate(null, { onSuccess: close })}
      close={close}
    >
      <Note note={note} change={setNote} />
      {to !== null && <Consequence name={name} label={label} from={version} to={to} />}
    </Modal>
  );
}
