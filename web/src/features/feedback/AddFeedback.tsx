import { type FormEvent, useState } from "react";
import { useChange } from "../../api/queries";
import { label } from "../../lib/format";
import { Notice } from "../../ui/marks";
import { Segmented } from "../../ui/Segmented";
import { useMay } from "../people/me";
import { addFeedback, type NewFeedback } from "./queries";

const RATINGS = ["good", "neutral", "bad"].map((value) => ({ value, label: label(value) }));

export function AddFeedback({ about }: { about: Pick<NewFeedback, "trace_id" | "session_id"> }) {
  const [draft, setDraft] = useState<NewFeedback>();
  const change = useChange(addFeedback);
  if (!useMay("judge")) return null;
  if (!draft) {
    return (
      <div className="row">
        <button type="button" className="button" onClick={() => setDraft({})}>
          Add feedback
        </button>
      </div>
    );
  }

  function submit(event: FormEvent) {
    event.preventDefault();
    change.mutate({ ...about, ...draft }, { onSuccess: () => setDraft(undefined) });
  }

  const textField = (name: "comment" | "correction", title: string) => (
    <label className="labelled">
      {title}
      <textarea
        className="field"
        rows={2}
        value={draft[name] ?? ""}
        onChange={({ target }) => setDraft({ ...draft, [name]: target.value })}
      />
    </label>
  );
  const isEmpty = !(draft.rating || draft.comment?.trim() || draft.correction?.trim());
  return (
    <form className="card card-row stack" aria-label="Add feedback" onSubmit={submit}>
      <div className="row">
        <Segmented
          label="Rating"
          options={RATINGS}
          value={draft.rating ?? null}
          onChoose={(rating) => setDraft({ ...draft, rating: rating === draft.rating ? undefined : rating })}
        />
      </div>
      {textField("comment", "Comment")}
      {about.trace_id && textField("correction", "What the answer should have been")}
      {change.error && <Notice tone="bad">{change.error.message}</Notice>}
      <div className="row">
        <button type="submit" className="button primary" disabled={isEmpty || change.isPending}>
          Save
        </button>
        <button type="button" className="button" onClick={() => setDraft(undefined)}>
          Cancel
        </button>
      </div>
    </form>
  );
}
