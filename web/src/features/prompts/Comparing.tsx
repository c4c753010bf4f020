import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import { ArrowRight } from "lucide-react";
import { Empty, Loaded } from "../../ui/states";
import { Differences } from "./Differences";
import { type Prompt, promptQueries, type VersionSummary } from "./queries";

const route = getRouteApi("/prompts/$name");

const OLDER = "older";

function describe({ version, labels, note }: VersionSummary): string {
  return [`v${version}`, labels.join(", "), note.slice(0, 40)].filter(Boolean).join(" · ");
}

export function Between({ name, from, to }: { name: string; from: string | number; to: number }) {
  const difference = useQuery(promptQueries.difference(name, from, to));
  return <Loaded query={difference}>{(found) => <Differences difference={found} />}</Loaded>;
}

export function Comparing({ prompt, to }: { prompt: Prompt; to: number }) {
  const search = route.useSearch();
  const navigate = route.useNavigate();
  const versions = useInfiniteQuery(promptQueries.versions(prompt.name));
  if (prompt.versions < 2) {
    return (
      <Empty title="Nothing to compare yet">
        <p>This prompt has one version.</p>
      </Empty>
    );
  }

  function choice(label: string, key: string, value: string, known: VersionSummary[]) {
    const choose = (chosen: string) =>
      chosen === OLDER ? versions.fetchNextPage() : navigate({ search: { ...search, [key]: chosen } });
    return (
      <select
        className="field"
        aria-label={label}
        value={value}
        onChange={(event) => choose(event.target.value)}
      >
        {!known.some(({ version }) => String(version) === value) && <option>{value}</option>}
        {known.map((one) => (
          <option key={one.version} value={one.version}>
            {describe(one)}
          </option>
        ))}
        {versions.hasNextPage && <option value={OLDER}>Load older versions…</option>}
      </select>
    );
  }

  return (
    <Loaded query={versions}>
      {(known) => {
        const before = known.find(({ version }) => version < to)?.version ?? Math.max(to - 1, 1);
        const from = search.from ?? String(before);
        return (
          <div className="scroll">
            <div className="sheet narrow">
              <div className="stack">
                <div className="row">
                  {choice("From version", "from", from, known)}
                  <ArrowRight className="faint" />
                  {choice("To version", "version", String(to), known)}
                </div>
                <Between name={prompt.name} from={from} to={to} />
              </div>
            </div>
          </div>
        );
      }}
    </Loaded>
  );
}
