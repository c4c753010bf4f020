import { useQuery } from "@tanstack/react-query";
import { getRouteApi, Link, linkOptions } from "@tanstack/react-router";
import { Plus, ScanSearch } from "lucide-react";
import { useState } from "react";
import { count, plural } from "../../lib/format";
import { useRowKeys } from "../../lib/keys";
import { PageHeader } from "../../ui/layout";
import { Badge } from "../../ui/marks";
import { Empty, Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { useMe } from "../people/me";
import { EMPTY_DRAFT } from "./content";
import { Editing } from "./Editing";
import { Monitor, totalOf } from "./Monitor";
import { LabelBadge, PeriodPicker, RunsLink, useMayChange, usePeriod, versionName } from "./parts";
import { type Prompt, promptQueries, type UsedPrompt } from "./queries";
import { useKeptDraft } from "./useKeptDraft";

const route = getRouteApi("/prompts");

interface Row {
  name: string;
  held?: Prompt;
  used?: UsedPrompt;
  hits: number;
}

function About({ held }: Row) {
  if (!held) return <span className="faint">Named by runs</span>;
  return (
    <span className="muted">
      {held.archived && <Badge>Archived</Badge>} {held.description}
    </span>
  );
}

const COLUMNS: Column<Row>[] = [
  { name: "Name", width: "20%", cell: ({ name }) => <strong className="truncate">{name}</strong> },
  { name: "Description", cell: (row) => <About {...row} /> },
  {
    name: "Labels",
    width: "24%",
    cell: ({ held }) => (
      <span className="row prompt-labels">
        {held?.labels.map(({ label, version }) => (
          <LabelBadge key={label} label={label} version={version} />
        ))}
      </span>
    ),
  },
  {
    name: "Latest",
    width: 80,
    numeric: true,
    cell: ({ held, used }) => versionName(held?.latest_version ?? used?.last_version ?? ""),
  },
  {
    name: "Runs",
    width: 80,
    numeric: true,
    cell: ({ used }) => (used ? <RunsLink filter={used.filter}>{count(used.runs)}</RunsLink> : "0"),
  },
  {
    name: "Monitor hits",
    width: 110,
    numeric: true,
    cell: ({ name, hits }) =>
      hits > 0 && (
        <Link
          to="/prompts/$name"
          params={{ name }}
          search={({ range, since, until }) => ({ view: "monitor", range, since, until })}
        >
          <Badge tone="warn" title="Signs of injection or of a leak">
            {count(hits)}
          </Badge>
        </Link>
      ),
  },
  { name: "Changed", width: 150, cell: ({ held }) => held && <Time at={held.changed_at} /> },
];

function List({ prompts }: { prompts: Prompt[] }) {
  const period = usePeriod();
  const showsArchived = Boolean(route.useSearch().archived);
  const mayChange = useMayChange();
  const [sought, setSought] = useState("");
  const used = useQuery(promptQueries.used(period));
  const hits = useQuery(promptQueries.monitoring({}, period)).data?.versions ?? [];

  const byName = new Map<string, Row>(prompts.map((held) => [held.name, { name: held.name, held, hits: 0 }]));
  for (const one of used.data ?? [])
    byName.set(one.name, { name: one.name, hits: 0, ...byName.get(one.name), used: one });
  for (const one of hits) {
    const row = byName.get(one.prompt);
    if (row) row.hits += totalOf(one.hits);
  }
  const archived = prompts.filter((prompt) => prompt.archived).length;
  const words = sought.trim().toLowerCase();
  const rows = [...byName.values()].filter(
    ({ name, held }) =>
      (showsArchived || !held?.archived) &&
      `${name} ${held?.description ?? ""}`.toLowerCase().includes(words),
  );

  if (!byName.size && !Object.values(period).some(Boolean)) {
    return (
      <Loaded query={used}>
        {() => (
          <Empty title="No prompt yet">
            <p>
              Keep a prompt here, and change it without a release. Save one, promote it to production, and
              fetch it. Each model call then carries its version.
            </p>
            {mayChange && (
              <Link to="/prompts" search={{ view: "new" }} className="button primary">
                Write the first
              </Link>
            )}
          </Empty>
        )}
      </Loaded>
    );
  }
  return (
    <>
      <div className="toolbar row">
        <input
          className="field prompt-search"
          type="search"
          aria-label="Find a prompt"
          placeholder="Find a prompt"
          value={sought}
          onChange={(event) => setSought(event.target.value)}
        />
        {archived > 0 && (
          <Link
            from="/prompts"
            search={(search) => ({ ...search, archived: showsArchived ? undefined : "1" })}
            className="link small prompt-aside"
          >
            {showsArchived ? "Hide" : "Show"} {plural(archived, "archived prompt")}
          </Link>
        )}
        <span className="grow" />
        <PeriodPicker />
      </div>
      <div className="scroll">
        <Table
          label="Prompts"
          columns={COLUMNS}
          rows={rows}
          rowKey={({ name }) => name}
          link={({ name }) => linkOptions({ to: "/prompts/$name", params: { name } })}
        />
        {!rows.length && <p className="toolbar muted">No prompt matches.</p>}
      </div>
    </>
  );
}

function Held() {
  const prompts = useQuery(promptQueries.all(true));
  return <Loaded query={prompts}>{({ items }) => <List prompts={items} />}</Loaded>;
}

export function PromptsPage() {
  const { view } = route.useSearch();
  const period = usePeriod();
  const { tenant } = useMe();
  const mayChange = useMayChange();
  const kept = useKeptDraft("new prompt", EMPTY_DRAFT);
  useRowKeys();
  if (view === "new" && mayChange) {
    return (
      <>
        <PageHeader title="New prompt" />
        <Editing kept={kept} />
      </>
    );
  }
  if (view === "monitor") {
    return (
      <>
        <PageHeader title="Monitor" />
        <Monitor />
      </>
    );
  }
  return (
    <>
      <PageHeader title="Prompts">
        <Link
          to="/prompts"
          search={{ ...period, view: "monitor" }}
          className="button push"
          title="Signs of injection or of a leak, in all model calls"
        >
          <ScanSearch /> Monitor
        </Link>
        {mayChange && (
          <Link to="/prompts" search={{ view: "new" }} className="button">
            <Plus /> {kept.isEdited ? "Go on with the new prompt" : "New prompt"}
          </Link>
        )}
      </PageHeader>
      {tenant ? <List prompts={[]} /> : <Held />}
    </>
  );
}
