import { useQuery } from "@tanstack/react-query";
import { getRouteApi, Link } from "@tanstack/react-router";
import { plural } from "../../lib/format";
import { PageHeader, Section } from "../../ui/layout";
import { Badge, Notice, type Tone } from "../../ui/marks";
import { Gradually } from "../../ui/paging";
import { Loaded } from "../../ui/states";
import { Differences } from "../prompts/Differences";
import { ReleaseChoice, RunsLink, typeName } from "./marks";
import { Outcomes } from "./Outcomes";
import { agentQuery, comparisonQuery, keyOf, type ReleaseComparison, releaseName } from "./queries";

type PartChange = ReleaseComparison["changes"][number];

const route = getRouteApi("/agents/$name/comparison");

const CHANGES: Record<PartChange["change"], { name: string; tone: Tone }> = {
  changed: { name: "Changed", tone: "accent" },
  added: { name: "Added", tone: "accent" },
  removed: { name: "Removed", tone: "accent" },
  newly_seen: { name: "Newly seen", tone: "open" },
  not_seen: { name: "Not seen", tone: "open" },
};

function Detail({ text }: { text: string }) {
  return text.split("`").map((piece, at) => (at % 2 ? <code key={at}>{piece}</code> : piece));
}

function Diffs({ change: { type, diffs } }: { change: PartChange }) {
  const title = type === "prompt" ? "system prompt" : "definition";
  const sections = diffs.map((lines) => ({
    part: "text" as const,
    title,
    change: "changed" as const,
    lines,
  }));
  return <Differences difference={{ sections, warnings: [] }} />;
}

function Change({ change, found }: { change: PartChange; found: ReleaseComparison }) {
  const { name, tone } = CHANGES[change.change];
  const sides = [
    { release: found.before.release, filter: change.before_filter, versions: change.before },
    { release: found.after.release, filter: change.after_filter, versions: change.after },
  ];
  return (
    <li className="card-row stack part-change">
      <header className="row">
        <Badge tone={tone}>{name}</Badge>
        <span className="muted">{typeName(change.type)}</span>
        <strong className="truncate" title={change.name}>
          {change.name}
        </strong>
      </header>
      <p className="prose muted">{change.summary}</p>
      {change.details.length > 0 && (
        <ul className="prose change-details">
          {change.details.map((detail) => (
            <li key={detail}>
              <Detail text={detail} />
            </li>
          ))}
        </ul>
      )}
      {change.diffs.length > 0 &&
        (change.details.length ? (
          <details>
            <summary className="link small">Show the difference in its definition</summary>
            <Diffs change={change} />
          </details>
        ) : (
          <Diffs change={change} />
        ))}
      <p className="row wrap small">
        {sides.map(
          ({ release, filter, versions }) =>
            filter && (
              <RunsLink key={release} filter={filter} title={versions.join("\n")}>
                Runs in {releaseName(release)}
              </RunsLink>
            ),
        )}
      </p>
    </li>
  );
}

function Comparison({ found }: { found: ReleaseComparison }) {
  return (
    <div className="sheet">
      <div className="stack">
        <h2 className="prose">{found.summary}</h2>
        {found.notes.map((note) => (
          <Notice key={note} tone="neutral">
            {note}
          </Notice>
        ))}
      </div>
      <div className="release-comparison">
        <Section title="What changed" hint={`${plural(found.unchanged, "part")} did not`}>
          {found.changes.length ? (
            <ul className="card">
              <Gradually items={found.changes}>
                {(change) => <Change key={keyOf(change)} change={change} found={found} />}
              </Gradually>
            </ul>
          ) : (
            <p className="muted">Nothing that spans record. A change in code alone does not show here.</p>
          )}
        </Section>
        <Section title="What happened to outcomes" hint="with 95% intervals">
          <Outcomes found={found} />
        </Section>
      </div>
    </div>
  );
}

export function ReleaseComparisonPage() {
  const { name } = route.useParams();
  const search = route.useSearch();
  const navigate = route.useNavigate();
  const query = useQuery(comparisonQuery(name, search.from, search.to));
  const releases = useQuery(agentQuery(name, undefined)).data?.releases ?? [];
  const from = search.from ?? (query.data && releaseName(query.data.before.release));
  const to = search.to ?? (query.data && releaseName(query.data.after.release));
  return (
    <>
      <PageHeader title={`Releases of ${name}`}>
        {from && to && (
          <div className="row push">
            <ReleaseChoice
              name="From"
              releases={releases}
              value={from}
              onChoose={(chosen) => navigate({ search: { from: chosen, to: chosen === to ? from : to } })}
            />
            <ReleaseChoice
              name="To"
              releases={releases}
              value={to}
              onChoose={(chosen) => navigate({ search: { from: chosen === from ? to : from, to: chosen } })}
            />
            <Link to="/agents/$name" params={{ name }} search={{ release: to }} className="button">
              All its parts
            </Link>
          </div>
        )}
      </PageHeader>
      <div className="scroll">
        <Loaded query={query}>{(found) => <Comparison found={found} />}</Loaded>
      </div>
    </>
  );
}
