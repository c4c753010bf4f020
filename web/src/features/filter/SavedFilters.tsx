import { Bookmark, BookmarkCheck, Trash2 } from "lucide-react";
import { type FormEvent, useState } from "react";
import { put, remove, send } from "../../api/client";
import { useChange } from "../../api/queries";
import { Menu } from "../../ui/Menu";
import { Notice } from "../../ui/marks";
import { useMay } from "../people/me";
import { PrivateMark, SharingChoice, useSavedFilters } from "./saved";

function SaveForm({ filter }: { filter: string }) {
  const [name, setName] = useState("");
  const [shared, setShared] = useState(useMay("configure"));
  const wanted = name.trim().toLowerCase();
  const old = useSavedFilters().find((one) => one.shared === shared && one.name.toLowerCase() === wanted);
  const saving = useChange(async () => {
    const body = { name, filter, shared };
    await (old ? put(`/saved-filters/${old.id}`, body) : send("POST", "/saved-filters", body));
  });

  function submit(event: FormEvent) {
    event.preventDefault();
    saving.mutate(undefined);
  }

  return (
    <form className="stack menu-part" onSubmit={submit}>
      <div className="row">
        <input
          className="field grow"
          aria-label="Name of the filter"
          placeholder="Save this filter as…"
          maxLength={100}
          value={name}
          onChange={({ target }) => setName(target.value)}
        />
        <button type="submit" className="button" disabled={!wanted || saving.isPending}>
          {old ? "Replace" : "Save"}
        </button>
      </div>
      <SharingChoice shared={shared} onChoose={setShared} />
      {saving.error && <Notice tone="bad">{saving.error.message}</Notice>}
    </form>
  );
}

export function SavedFilters({ filter, onApply }: { filter: string; onApply: (filter: string) => void }) {
  const saved = useSavedFilters();
  const current = saved.find((one) => one.filter === filter);
  const deleting = useChange((id: string) => remove(`/saved-filters/${id}`));
  const face = current ? (
    <>
      <BookmarkCheck className="link" /> <span className="truncate">{current.name}</span>
    </>
  ) : (
    <Bookmark className="faint" />
  );
  return (
    <Menu label="Saved filters" className="button saved-filters" face={face}>
      {filter && !current && <SaveForm filter={filter} />}
      <hr />
      <ul>
        {saved.map((one) => (
          <li key={one.id} className="row saved-filter">
            <button
              type="button"
              className="option grow"
              aria-pressed={one === current}
              onClick={() => onApply(one.filter)}
            >
              <span className="truncate">{one.name}</span>
              <PrivateMark shared={one.shared} />
              <code className="faint truncate grow">{one.filter}</code>
            </button>
            {one.may_change && (
              <button
                type="button"
                className="icon-button"
                aria-label={`Delete ${one.name}`}
                onClick={() => confirm(`Delete the saved filter “${one.name}”?`) && deleting.mutate(one.id)}
              >
                <Trash2 />
              </button>
            )}
          </li>
        ))}
      </ul>
      {deleting.error && <Notice tone="bad">{deleting.error.message}</Notice>}
      {!filter && !saved.length && (
        <p className="menu-part muted">Apply a filter, and save it here under a name.</p>
      )}
    </Menu>
  );
}
