import { useInfiniteQuery } from "@tanstack/react-query";
import { getRouteApi, Link } from "@tanstack/react-router";
import { Download } from "lucide-react";
import type { FormEvent } from "react";
import { toParameters } from "../../api/queries";
import { AreaPage } from "../../app/AreaPage";
import { label, shortId } from "../../lib/format";
import { queryString } from "../../lib/url";
import { DownloadLink } from "../../ui/DownloadLink";
import { Badge, type Tone } from "../../ui/marks";
import { NextPage } from "../../ui/paging";
import { Segmented } from "../../ui/Segmented";
import { Empty, Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { RangePicker } from "../filter/RangePicker";
import { useMay } from "../people/me";
import { type AccessEntry, accessQueries, type Question } from "./queries";
import "./access.css";

const route = getRouteApi("/audit/access-log");

const FIELDS = [
  { name: "identifier", title: "Identifier", hint: "A user, an email, an order" },
  { name: "actor", title: "Who", hint: "A person or a key" },
  { name: "action", title: "Action", hint: "Such as span or key" },
  { name: "target", title: "Target", hint: "The id of a trace or a key" },
] as const;

const TYPES = [
  { value: "", label: "All" },
  { value: "read", label: "Reads" },
  { value: "export", label: "Exports" },
  { value: "change", label: "Changes" },
  { value: "refusal", label: "Refusals" },
];

const TONES: Record<AccessEntry["type"], Tone> = {
  read: "neutral",
  export: "accent",
  change: "accent",
  refusal: "bad",
};

/** Empty for a value that says nothing. */
function inWords(value: unknown): string {
  if (Array.isArray(value)) return value.map(inWords).join(", ");
  if (!value || typeof value !== "object") return String(value ?? "");
  return `(${said(value)
    .map((fact) => fact.join(" "))
    .join(", ")})`;
}

function said(details: object): [string, string][] {
  return Object.entries(details)
    .map(([name, value]): [string, string] => [name, inWords(value)])
    .filter(([, text]) => text);
}

function Details({ entry }: { entry: AccessEntry }) {
  const facts = said(entry.details).filter(([, text]) => text !== entry.target);
  return (
    <div className="entry-details">
      {entry.trace_id ? (
        <Link
          to="/runs/$traceId"
          params={{ traceId: entry.trace_id }}
          className="link"
          title={entry.trace_id}
        >
          Run {shortId(entry.trace_id)}
        </Link>
      ) : (
        entry.target && <span title={entry.target}>{entry.target_name ?? <code>{entry.target}</code>}</span>
      )}
      {facts.map(([name, text]) => (
        <span key={name} className="truncate" title={text}>
          {name !== "refused" && <span className="faint">{name} </span>}
          {text}
        </span>
      ))}
    </div>
  );
}

const COLUMNS: Column<AccessEntry>[] = [
  { name: "When", width: 140, cell: (entry) => <Time at={entry.at} /> },
  {
    name: "Who",
    width: "21%",
    cell: ({ actor, actor_name, role, address }) => (
      <span title={[actor_name, actor, role, address].filter(Boolean).join("\n")}>{actor_name}</span>
    ),
  },
  { name: "Type", width: 76, cell: ({ type }) => <Badge tone={TONES[type]}>{label(type)}</Badge> },
  {
    name: "Action",
    width: "19%",
    cell: ({ action, outcome }) => (
      <div className="row">
        <span className="truncate">{label(action)}</span>
        {(outcome === "failed" || outcome === "unknown") && (
          <Badge tone="warn">{outcome === "failed" ? "Failed" : "No outcome"}</Badge>
        )}
      </div>
    ),
  },
  { name: "Details", cell: (entry) => <Details entry={entry} /> },
];

function AccessLog() {
  const question = route.useSearch();
  const navigate = route.useNavigate();
  const entries = useInfiniteQuery(accessQueries.log(question));
  const mayExport = useMay("export");
  const ask = (change: Question) => navigate({ search: { ...question, ...change } });

  function submit(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const typed = FIELDS.map(({ name }) => [name, String(form.get(name)).trim() || undefined] as const);
    if (typed.every(([name, value]) => value === question[name])) entries.refetch();
    else ask(Object.fromEntries(typed));
  }

  return (
    <div className="stack">
      <form className="log-form" aria-label="Search the access log" onSubmit={submit}>
        {FIELDS.map(({ name, title, hint }) => (
          <label key={name} className="labelled">
            {title}
            <input
              key={question[name]}
              className="field"
              name={name}
              defaultValue={question[name]}
              placeholder={hint}
            />
          </label>
        ))}
        <button type="submit" className="button primary">
          Search
        </button>
      </form>
      <div className="row wrap">
        <Segmented
          label="Type"
          options={TYPES}
          value={question.type ?? ""}
          onChoose={(type) => ask({ type: type || undefined })}
        />
        <RangePicker time={question} onChoose={ask} />
        {mayExport && (
          <DownloadLink
            className="button push"
            path={`/access-log/export${queryString(toParameters(question))}`}
          >
            <Download /> Export CSV
          </DownloadLink>
        )}
      </div>
      <p className="faint small">
        Identifiers and search texts are kept only as hashes: type one to find who asked for it or opened its
        runs. A read that someone repeats within a minute has one entry.
      </p>
      <Loaded query={entries}>
        {(rows) =>
          rows.length > 0 ? (
            <div className="card" aria-busy={entries.isPlaceholderData}>
              <Table
                label="Access log"
                columns={COLUMNS}
                rows={rows}
                rowKey={(entry) => String(entry.sequence)}
              />
              <NextPage query={entries} />
            </div>
          ) : (
            <Empty title="No entries">
              Reads of content, exports, changes and refusals that match appear here.
            </Empty>
          )
        }
      </Loaded>
    </div>
  );
}

export function AccessLogPage() {
  return (
    <AreaPage area="Audit" wide>
      <AccessLog />
    </AreaPage>
  );
}
