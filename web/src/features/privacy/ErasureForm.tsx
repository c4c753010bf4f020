import { useMutation } from "@tanstack/react-query";
import { post } from "../../api/client";
import { useChange } from "../../api/queries";
import { Field, onSubmit } from "../../ui/fields";
import { Notice } from "../../ui/marks";
import type { ErasurePreview } from "./queries";
import { Remainder } from "./Remainder";
import { amounts } from "./wording";

function asked(values: Record<string, unknown>) {
  const text = (name: string) => String(values[name]).trim();
  const identifiers = text("identifiers")
    .split("\n")
    .filter((line) => line.trim());
  return {
    person: { user_id: text("user"), identifiers, tenant: text("tenant") || undefined },
    reference: text("reference") || undefined,
  };
}

type Asked = ReturnType<typeof asked>;

export function ErasureForm({ user, onStarted }: { user?: string; onStarted: () => void }) {
  const preview = useMutation({
    mutationFn: ({ person }: Asked) => post<ErasurePreview>("/erasures/preview", person),
  });
  const start = useChange(async ({ person, reference }: Asked) => {
    await post("/erasures", { ...person, reference });
    onStarted();
  });
  const error = preview.error ?? start.error;

  return (
    <form
      className="card"
      aria-label="Erase a person"
      onSubmit={onSubmit((values) => preview.mutate(asked(values)))}
      onChange={() => preview.reset()}
    >
      <div className="card-row erasure-form">
        <Field label="User id" name="user" defaultValue={user} maxLength={512} autoComplete="off" />
        <Field label="Tenant" name="tenant" required={false} maxLength={512} placeholder="All" />
        <Field
          label="Reference"
          name="reference"
          required={false}
          maxLength={200}
          placeholder="A ticket's number"
        />
        <label className="labelled identifiers">
          Other identifiers, one a line
          <textarea className="field" name="identifiers" rows={2} placeholder="Their email address or name" />
        </label>
        <button type="submit" className="button" disabled={preview.isPending}>
          {preview.isPending ? "Looking…" : "Show what would go"}
        </button>
      </div>
      {error && (
        <div className="card-row">
          <Notice tone="bad">{error.message}</Notice>
        </div>
      )}
      {preview.isSuccess && (
        <div className="card-row row" role="status">
          <div className="grow stack">
            {!preview.data.kept.length && !Object.values(preview.data.removed).some(Boolean) && (
              <p className="warn">No run has this user id. Check its spelling and the project.</p>
            )}
            <p>
              This removes <strong>{amounts(preview.data.removed)}</strong> of their own, and replaces their
              identifiers in what belongs to others. It cannot be undone.
            </p>
            <Remainder {...preview.data} />
          </div>
          <button
            type="button"
            className="button removing"
            disabled={start.isPending}
            onClick={() => start.mutate(preview.variables)}
          >
            Erase for good
          </button>
        </div>
      )}
    </form>
  );
}
