import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { useState } from "react";
import { remove } from "../../api/client";
import { useChange } from "../../api/queries";
import { AreaPage } from "../../app/AreaPage";
import { bytes, count, label, plural, shortId } from "../../lib/format";
import { Section } from "../../ui/layout";
import { Badge, Notice } from "../../ui/marks";
import { Segmented } from "../../ui/Segmented";
import { Empty, Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { useMay } from "../people/me";
import { type Attribute, type Library, type Report, reportQuery } from "./queries";

function Finds({ attribute }: { attribute: Attribute }) {
  return (
    <span className="row wrap">
      {attribute.finds.map(({ kind, count: values, fate }) => (
        <Badge
          key={kind}
          tone={fate === "stored" ? "warn" : "neutral"}
          title={`In ${plural(values, "value")}`}
        >
          {kind === "named" ? "personal by its name" : kind}: {fate}
        </Badge>
      ))}
    </span>
  );
}

const COLUMNS: Column<Attribute>[] = [
  {
    name: "Attribute",
    wraps: true,
    cell: ({ name }) => <span className="mono">{name}</span>,
  },
  { name: "Holds", wraps: true, width: "20%", cell: (attribute) => <Finds attribute={attribute} /> },
  { name: "Sent on", width: 80, cell: ({ place }) => label(place) },
  { name: "Content", width: 130, cell: ({ sort }) => sort && label(sort) },
  {
    name: "Policy",
    width: 120,
    cell: (one) => (one.is_needed && one.treatment === "stored" ? "Always stored" : label(one.treatment)),
  },
  { name: "Seen", width: 70, numeric: true, cell: (one) => count(one.count) },
  { name: "Largest", width: 80, numeric: true, cell: (one) => bytes(one.largest_bytes) },
  {
    name: "Example run",
    width: 110,
    cell: ({ example_trace_id: traceId }) =>
      traceId && (
        <Link to="/runs/$traceId" params={{ traceId }} className="link mono">
          {shortId(traceId)}
        </Link>
      ),
  },
];

function LibrarySection({ library, showsAll }: { library: Library; showsAll: boolean }) {
  const { name, versions, records, inspected, attributes } = library;
  const rows = attributes.filter(({ finds }) => showsAll || finds.length);
  const facts = [versions.join(", "), `${count(inspected)} of ${plural(records, "record")} inspected`];
  return (
    <Section
      title={name || "No library named"}
      hint={[...facts, plural(attributes.length, "attribute")].filter(Boolean).join(" · ")}
    >
      <div className="card">
        {rows.length ? (
          <Table
            label={name}
            columns={COLUMNS}
            rows={rows}
            rowKey={(one) => `${one.place} ${one.sort} ${one.name}`}
          />
        ) : (
          <p className="card-row muted">No personal data or secret was found.</p>
        )}
      </div>
    </Section>
  );
}

function Libraries({ report: { since, libraries } }: { report: Report }) {
  const [shown, setShown] = useState<"finds" | "all">("finds");
  const reset = useChange<void>(() => remove("/capture/report"));
  const mayGovern = useMay("govern");
  const exposed = libraries.flatMap(({ attributes }) => attributes).filter((one) => one.is_exposed).length;
  if (!libraries.length) {
    return (
      <Empty title="Nothing has arrived yet">
        <p>This report lists what each instrumentation library sends, and where it holds personal data.</p>
        <Link to="/runs" className="button primary">
          Send a first trace
        </Link>
      </Empty>
    );
  }
  return (
    <>
      <p className="muted">
        What each instrumentation library sends, judged from a sample, and what the capture policy does with
        it.
      </p>
      <Notice tone={exposed ? "warn" : "neutral"}>
        {exposed
          ? `Personal data is stored as it is sent, in ${plural(exposed, "attribute")}.`
          : "None of the personal data that was found is stored as it is sent."}{" "}
        Names and addresses in free text are not found.{" "}
        <Link to="/settings/capture" className="link">
          {mayGovern ? "Change the policy" : "See the policy"}
        </Link>
      </Notice>
      <div className="row wrap">
        <Segmented
          label="Attributes to show"
          options={[
            { value: "finds", label: "With personal data or secrets" },
            { value: "all", label: "All attributes" },
          ]}
          value={shown}
          onChoose={setShown}
        />
        <span className="muted push">
          Since <Time at={since} />
        </span>
        {mayGovern && (
          <button type="button" className="button" onClick={() => reset.mutate()}>
            Start afresh
          </button>
        )}
      </div>
      {reset.error && <Notice tone="bad">{reset.error.message}</Notice>}
      {libraries.map((library) => (
        <LibrarySection key={library.name} library={library} showsAll={shown === "all"} />
      ))}
    </>
  );
}

function LoadedReport() {
  return <Loaded query={useQuery(reportQuery())}>{(report) => <Libraries report={report} />}</Loaded>;
}

export function ReportPage() {
  return (
    <AreaPage area="Audit" wide>
      <LoadedReport />
    </AreaPage>
  );
}
