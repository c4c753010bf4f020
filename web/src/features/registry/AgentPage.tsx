import { useQuery } from "@tanstack/react-query";
import { getRouteApi, Link } from "@tanstack/react-router";
import { GitCompareArrows, ShieldCheck } from "lucide-react";
import { plural } from "../../lib/format";
import { Fact, PageHeader } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { Loaded } from "../../ui/states";
import { Time } from "../../ui/Time";
import { DoctorLink } from "../doctor/DoctorLink";
import { ManifestPanel } from "../manifests/ManifestPanel";
import { Lag, ReleaseChoice, RunsLink } from "./marks";
import { Owner } from "./Owner";
import { Parts } from "./Parts";
import { type Agent, agentQuery, releaseName } from "./queries";

const route = getRouteApi("/agents/$name");

function Relatives({ name, agents }: { name: string; agents: string[] }) {
  return (
    <Fact name={name}>
      {agents.length > 0 &&
        agents.map((agent) => (
          <Link key={agent} to="/agents/$name" params={{ name: agent }} className="link truncate">
            {agent}
          </Link>
        ))}
    </Fact>
  );
}

function Controls({ agent: { name, release, releases, filter } }: { agent: Agent }) {
  const navigate = route.useNavigate();
  const at = releases.findIndex((one) => one.release === release);
  const [older, newer] = [releases[at + 1], releases[at - 1]];
  const [from, to] = older ? [older.release, release] : [release, newer?.release];
  return (
    <div className="row push">
      <ReleaseChoice
        name="Release"
        releases={releases}
        value={releaseName(release)}
        onChoose={(chosen) => navigate({ search: { release: chosen } })}
      />
      <Link to="/safety-case" search={{ agent: name, release }} className="button">
        <ShieldCheck /> Safety case
      </Link>
      <DoctorLink filter={filter} />
      {to !== undefined && (
        <Link
          to="/agents/$name/comparison"
          params={{ name }}
          search={{ from: releaseName(from), to: releaseName(to) }}
          className="button"
        >
          <GitCompareArrows /> Compare releases
        </Link>
      )}
    </div>
  );
}

function Release({ agent }: { agent: Agent }) {
  return (
    <div className="sheet">
      <div className="stack">
        <dl className="facts agent-facts">
          <Fact name="Role">{agent.role}</Fact>
          <Fact name="Owner">
            <Owner agent={agent.name} part={null} owner={agent.owner} />
          </Fact>
          <Fact name="In this release">
            <RunsLink filter={agent.filter}>{plural(agent.runs, "run")}</RunsLink>
          </Fact>
          <Fact name="First seen">
            <Time at={agent.first_seen_at} />
          </Fact>
          <Fact name="Last seen">
            <Time at={agent.last_seen_at} />
          </Fact>
          <Relatives name="Within" agents={agent.parents} />
          <Relatives name="Sub-agents" agents={agent.sub_agents} />
        </dl>
        <Lag seconds={agent.lag_seconds} />
        {!agent.release && (
          <Notice tone="neutral">
            These runs state no release, so all their versions stand together. Set{" "}
            <code>service.version</code> to tell releases apart and compare them.
          </Notice>
        )}
      </div>
      <ManifestPanel agent={agent.name} release={agent.release} />
      <Parts agent={agent} />
    </div>
  );
}

export function AgentPage() {
  const { name } = route.useParams();
  const query = useQuery(agentQuery(name, route.useSearch().release));
  return (
    <>
      <PageHeader title={name}>{query.data && <Controls agent={query.data} />}</PageHeader>
      <div className="scroll" aria-busy={query.isPlaceholderData}>
        <Loaded query={query}>{(agent) => <Release key={agent.release} agent={agent} />}</Loaded>
      </div>
    </>
  );
}
