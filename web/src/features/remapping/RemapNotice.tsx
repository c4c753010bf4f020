import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { post } from "../../api/client";
import { resource, useChange } from "../../api/queries";
import type { Reply } from "../../api/types";
import { count, plural, shortId } from "../../lib/format";
import { Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { useMay } from "../people/me";

type State = Reply<"/remapping">;
type Remap = NonNullable<State["latest"]>;

const SHOWN_FOR_MS = 86_400_000;
const STEPS: Partial<Record<Remap["step"], string>> = {
  erasing: "Looking for spans of erased people…",
  listing: "Deriving the runs again…",
  explaining: "Explaining the tasks again…",
};
const CHANGES: Column<Remap["changes"][number]>[] = [
  { name: "Spans", width: 90, numeric: true, cell: ({ spans }) => count(spans) },
  { name: "Change", cell: ({ description }) => description },
  {
    name: "Example",
    width: 120,
    cell: ({ trace_id, span_id }) =>
      trace_id && (
        <Link
          to="/runs/$traceId"
          params={{ traceId: trace_id }}
          search={{ span: span_id ?? undefined }}
          className="link mono"
        >
          {shortId(trace_id)}
        </Link>
      ),
  },
];

function Progress({ remap: { step, read, total, obstacle } }: { remap: Remap }) {
  return (
    <>
      <div className="card card-row row" role="status">
        <progress aria-label="Spans read" value={step === "mapping" ? read : undefined} max={total || 1} />
        {STEPS[step] ?? `Read ${count(read)} of ${plural(total, "span")}.`}
      </div>
      {obstacle && <Notice tone="bad">{obstacle} The server will try again.</Notice>}
    </>
  );
}

function Outcome({ remap }: { remap: Remap }) {
  const { is_dry_run, read, changed, changes, left, ended_at } = remap;
  return (
    <div className="card">
      <p className="card-row">
        Of {plural(read, "span")}, {count(changed)} {is_dry_run ? "would change" : "changed"}.{" "}
        <span className="faint small">{ended_at && <Time at={ended_at} />}</span>
      </p>
      {changes.length > 0 && (
        <Table label="Changes" columns={CHANGES} rows={changes} rowKey={({ description }) => description} />
      )}
      {left.map(({ reason, description, spans }) => (
        <p key={reason} className="card-row muted">
          Left as they are, {plural(spans, "span")}: {description}.
        </p>
      ))}
    </div>
  );
}

function underWay(state: State | undefined): Remap | null | undefined {
  return [state?.latest, state?.dry_run].find((remap) => remap && remap.step !== "done");
}

export function RemapNotice() {
  const { data: state } = useQuery({
    ...resource<State>("/remapping"),
    enabled: useMay("govern"),
    refetchInterval: (query) => (underWay(query.state.data) ? 1_000 : false),
  });
  const start = useChange((dry_run: boolean) => post<void>("/remapping", { dry_run }));
  if (!state) return null;
  const { outdated_spans, latest, dry_run } = state;
  const running = underWay(state);
  const isRecent = latest?.read && Date.now() - Date.parse(latest.ended_at ?? "") < SHOWN_FOR_MS;
  const outcome = outdated_spans ? dry_run?.version === state.version && dry_run : isRecent && latest;
  if (!(outdated_spans || running || outcome)) return null;
  return (
    <Section title="Mapping" hint={`Version ${state.version}`}>
      {outdated_spans > 0 && !running && (
        <Notice tone="warn">
          <div className="row wrap">
            <span className="grow">
              An older version of Butfor has read {plural(outdated_spans, "span")}. This one may find kinds,
              usage or ids in them that it missed.
            </span>
            <button type="button" className="button" onClick={() => start.mutate(true)}>
              See what would change
            </button>
            <button type="button" className="button primary" onClick={() => start.mutate(false)}>
              Map again
            </button>
          </div>
        </Notice>
      )}
      {start.error && <Notice tone="bad">{start.error.message}</Notice>}
      {running ? <Progress remap={running} /> : outcome && <Outcome remap={outcome} />}
    </Section>
  );
}
