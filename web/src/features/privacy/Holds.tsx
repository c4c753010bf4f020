import { useInfiniteQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { useState } from "react";
import { post, remove } from "../../api/client";
import { useChange } from "../../api/queries";
import { count, moment, shortId } from "../../lib/format";
import { Field, onSubmit } from "../../ui/fields";
import { Badge, Notice } from "../../ui/marks";
import { NextPage } from "../../ui/paging";
import { Segmented } from "../../ui/Segmented";
import { Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { useMay } from "../people/me";
import { type Hold, privacyQueries } from "./queries";

const KINDS = { task: "A task", trace: "The task of a run", incident: "An incident" } as const;
const SHOWN = [
  { value: "active", label: "Active" },
  { value: "all", label: "All" },
];

export type HoldTarget = Partial<Record<Hold["kind"], string>>;

export function HoldForm({ target }: { target: HoldTarget }) {
  const [kind = "task", id] = Object.entries(target).find(([, value]) => value) ?? [];
  const place = useChange(async (values: Record<string, unknown>) => {
    await post("/holds", { [`${values.kind}_id`]: String(values.id).trim(), reason: values.reason });
  });
  return (
    <form
      className="card card-row hold-form"
      aria-label="Place a hold"
      onSubmit={onSubmit((values, form) => place.mutate(values, { onSuccess: () => form.reset() }))}
    >
      <label className="labelled">
        On
        <select className="field" name="kind" defaultValue={kind}>
          {Object.entries(KINDS).map(([value, name]) => (
            <option key={value} value={value}>
              {name}
            </option>
          ))}
        </select>
      </label>
      <Field label="Its id" name="id" defaultValue={id} maxLength={512} />
      <Field label="Reason" name="reason" maxLength={500} autoFocus={Boolean(id)} />
      <button type="submit" className="button primary" disabled={place.isPending}>
        Place hold
      </button>
      {place.error && <Notice tone="bad">{place.error.message}</Notice>}
    </form>
  );
}

function Target({ hold: { kind, target, trace_id } }: { hold: Hold }) {
  const name = { task: `Task ${target}`, trace: `Run ${shortId(target)}`, incident: `Incident ${target}` }[
    kind
  ];
  if (!trace_id) return name;
  return kind === "incident" ? (
    <Link to="/incidents/$id" params={{ id: target }} className="link">
      {name}
    </Link>
  ) : (
    <Link to="/runs/$traceId" params={{ traceId: kind === "trace" ? target : trace_id }} className="link">
      {name}
    </Link>
  );
}

export function HoldList() {
  const [shown, setShown] = useState("active");
  const holds = useInfiniteQuery(privacyQueries.holds(shown === "active" ? "active" : undefined));
  const release = useChange((id: string) => remove(`/holds/${id}`));
  const mayRelease = useMay("govern");
  const warning = "What it kept from an erasure or from expiry is then removed for good.";

  const columns: Column<Hold>[] = [
    { name: "Hold", width: 120, cell: ({ id }) => <code>{id}</code> },
    { name: "On", width: 190, cell: (hold) => <Target hold={hold} /> },
    { name: "Reason", wraps: true, cell: ({ reason }) => reason },
    { name: "Runs", width: 70, numeric: true, cell: ({ traces }) => traces > 0 && count(traces) },
    {
      name: "Placed",
      width: 150,
      cell: ({ placed_at, placed_by_name }) => (
        <>
          <Time at={placed_at} />
          <div className="faint small truncate" title={placed_by_name}>
            {placed_by_name}
          </div>
        </>
      ),
    },
    {
      name: "State",
      width: 100,
      cell: ({ id, released_at }) =>
        released_at ? (
          <Badge title={moment(released_at)}>Released</Badge>
        ) : !mayRelease ? (
          <Badge tone="accent">Active</Badge>
        ) : (
          <button
            type="button"
            className="button"
            aria-label={`Release ${id}`}
            onClick={() => confirm(`Release the hold? ${warning}`) && release.mutate(id)}
          >
            Release
          </button>
        ),
    },
  ];

  return (
    <>
      <div className="row">
        <Segmented label="Holds shown" options={SHOWN} value={shown} onChoose={setShown} />
      </div>
      {release.error && <Notice tone="bad">{release.error.message}</Notice>}
      <Loaded query={holds}>
        {(rows) => (
          <div className="card">
            {rows.length ? (
              <Table label="Holds" columns={columns} rows={rows} rowKey={({ id }) => id} />
            ) : (
              <p className="card-row muted">
                {shown === "active" ? "No hold is active." : "No hold has been placed."}
              </p>
            )}
            <NextPage query={holds} />
          </div>
        )}
      </Loaded>
    </>
  );
}
