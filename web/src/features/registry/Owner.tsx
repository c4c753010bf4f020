import { Pencil } from "lucide-react";
import { useState } from "react";
import { useChange } from "../../api/queries";
import { Badge } from "../../ui/marks";
import { useMay } from "../people/me";
import { type Agent, setOwner } from "./queries";

const SOURCES = {
  person: "Set here",
  manifest: "From the release's manifest",
  spans: "As its spans say",
  toolkit: "The owner of its toolkit",
};

export function OwnerName({ owner }: { owner: Agent["owner"] }) {
  if (!owner) return <Badge tone="open">Unowned</Badge>;
  return (
    <span className="truncate" title={`${owner.name}\n${SOURCES[owner.source]}`}>
      {owner.name}
    </span>
  );
}

/** `part` is null for the agent itself. */
export function Owner({ agent, part, owner }: { agent: string; part: string | null; owner: Agent["owner"] }) {
  const [draft, setDraft] = useState<string>();
  const change = useChange(setOwner(agent, part));
  const mayChange = useMay("configure");
  const [set, whose] = [owner?.source === "person" ? owner.name : "", part ?? agent];
  if (draft === undefined) {
    return (
      <span className="row owner">
        <OwnerName owner={owner} />
        {mayChange && (
          <button
            type="button"
            className="icon-button"
            aria-label={`Change the owner of ${whose}`}
            onClick={() => setDraft(set)}
          >
            <Pencil />
          </button>
        )}
        {change.error && (
          <span className="bad truncate" role="alert" title={change.error.message}>
            {change.error.message}
          </span>
        )}
      </span>
    );
  }
  return (
    <label className="field">
      <input
        ref={(input) => input?.focus()}
        aria-label={`Owner of ${whose}`}
        placeholder={set ? "Empty takes it back" : "A person or a team"}
        maxLength={200}
        value={draft}
        onChange={({ target }) => setDraft(target.value)}
        onKeyDown={({ key, currentTarget }) => {
          if (key === "Enter") currentTarget.blur();
          if (key === "Escape") setDraft(undefined);
        }}
        onBlur={() => {
          if (draft.trim() !== set) change.mutate(draft.trim());
          setDraft(undefined);
        }}
      />
    </label>
  );
}
