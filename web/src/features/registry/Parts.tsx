import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { ChevronDown, ChevronRight } from "lucide-react";
import { useState } from "react";
import { count, plural } from "../../lib/format";
import { Badge } from "../../ui/marks";
import { Text } from "../../ui/Text";
import { Time } from "../../ui/Time";
import { useMay } from "../people/me";
import { promptQueries } from "../prompts/queries";
import { RunsLink, typeName } from "./marks";
import { Owner } from "./Owner";
import { type Agent, keyOf, type Part, textQuery } from "./queries";

type Version = Part["versions"][number];

const COLUMNS = 5;
// Their versions are always those of artifacts, which a blast radius can follow.
const STATED_TYPES = ["prompt", "adapter", "index", "policy", "flag", "guardrail"];
const FACTS: Record<string, string> = {
  base: "fine-tune of",
  toolkit: "from",
  target: "checks",
  tool: "of",
  temperature: "temperature",
  top_p: "top_p",
  on_fail: "on a failure:",
  on_error: "on an error:",
};

function price({ input, output }: NonNullable<Part["price"]>): string {
  return `$${input} in, $${output} out per million tokens`;
}

function notes(part: Part): string[] {
  const facts = Object.entries(part.facts)
    .filter(([name]) => name !== "mode")
    .map(([name, values]) => `${FACTS[name] ?? ""} ${values.join(", ")}`.trim());
  if (part.price) facts.push(price(part.price));
  else if (part.type === "model") facts.push("no price");
  if (part.base_price) facts.push(`its base costs $${part.base_price.input} and $${part.base_price.output}`);
  if (part.offered_runs) facts.push(`offered in ${count(part.offered_runs)}`);
  if (part.called_runs) facts.push(`called in ${count(part.called_runs)}`);
  else if (part.offered_runs) facts.push("never called");
  return facts;
}

function Versions({ part }: { part: Part }) {
  const [first, ...others] = part.versions;
  const more = others.length + part.more_versions;
  if (!first && part.varies) {
    return <Badge title="Its text holds values that differ from run to run">Varies</Badge>;
  }
  if (!first) return <span className="faint">–</span>;
  return (
    <span className="row">
      <code className="truncate" title={first.version}>
        {first.version}
      </code>
      {more > 0 && <Badge>+{count(more)}</Badge>}
    </span>
  );
}

function PartText({ agent, part, digest }: { agent: Agent; part: Part; digest?: string }) {
  const { data, error } = useQuery(textQuery(agent, part, digest));
  if (!data) return <p className="muted">{error?.message ?? "Reading it from its latest run…"}</p>;
  const { trace_id, span_id } = data.span;
  return (
    <div className="card">
      <p className="card-row card-head row small">
        <span className="muted grow">
          {data.samples > 1 && `What ${data.samples} runs had in common. `}
          {data.text.includes("⟨…⟩") && "⟨…⟩ stands for what differs from run to run."}
          {part.type === "tool_schema" && "Its definition, in one form for all providers."}
        </span>
        <Link to="/runs/$traceId" params={{ traceId: trace_id }} search={{ span: span_id }} className="link">
          Open the span
        </Link>
      </p>
      <div className="card-row mono part-text">
        <Text text={data.text} limit={4000} />
      </div>
    </div>
  );
}

/** The part's own page, where it has one. */
function PageLink({ part }: { part: Part }) {
  const isPrompt = part.type === "prompt";
  const stored = useQuery({ ...promptQueries.all(), enabled: isPrompt }).data?.items;
  if (part.type === "guardrail") {
    return (
      <Link to="/guardrails" search={{ name: part.name }} className="link">
        What this guardrail did
      </Link>
    );
  }
  if (!isPrompt || !stored?.some(({ name }) => name === part.name)) return null;
  return (
    <Link to="/prompts/$name" params={{ name: part.name }} className="link">
      This prompt's versions and labels
    </Link>
  );
}

function Details({ agent, part }: { agent: Agent; part: Part }) {
  const [digest, setDigest] = useState(part.digests[0]?.version);
  const mayRead = useMay("content");
  const isDigest = (one: Version) => part.digests.some(({ version }) => version === one.version);
  const listed = [...part.versions.filter((one) => !isDigest(one)), ...part.digests];
  return (
    <div className="stack part-details">
      {listed.length > 0 && (
        <ul aria-label={`Versions of ${part.name}`}>
          {listed.map((one) => (
            <li key={one.version} className="row wrap">
              <code className="truncate">{one.version}</code>
              <RunsLink filter={one.filter}>{plural(one.runs, "run")}</RunsLink>
              <span className="muted">
                <Time at={one.first_seen_at} /> to <Time at={one.last_seen_at} />
              </span>
              {(isDigest(one) || STATED_TYPES.includes(part.type)) && (
                <Link
                  to="/blast-radius"
                  search={{ kind: "artifact", name: keyOf(part), version: one.version, filter: agent.filter }}
                  className="link"
                >
                  Blast radius
                </Link>
              )}
              {mayRead && isDigest(one) && part.digests.length > 1 && (
                <button
                  type="button"
                  className="link"
                  disabled={digest === one.version}
                  onClick={() => setDigest(one.version)}
                >
                  Show its text
                </button>
              )}
            </li>
          ))}
        </ul>
      )}
      {part.more_versions > 0 && <p className="muted">And {plural(part.more_versions, "rarer version")}.</p>}
      {!listed.length && !part.has_text && (
        <p className="muted">
          Its spans give no version. State one in <code>butfor.artifact.{keyOf(part)}</code>.
        </p>
      )}
      <PageLink part={part} />
      {part.has_text &&
        (mayRead ? (
          <PartText agent={agent} part={part} digest={digest} />
        ) : (
          <p className="muted">Its text takes the right to content.</p>
        ))}
    </div>
  );
}

function Row({ agent, part }: { agent: Agent; part: Part }) {
  const [isOpen, setOpen] = useState(false);
  const said = notes(part).join(" · ");
  return (
    <>
      <tr>
        <td>
          <button
            type="button"
            className="row part-name"
            aria-expanded={isOpen}
            onClick={() => setOpen(!isOpen)}
          >
            {isOpen ? <ChevronDown /> : <ChevronRight />}
            <strong className="truncate" title={part.name}>
              {part.name}
            </strong>
            {part.facts.mode?.map((mode) => (
              <Badge key={mode} tone={mode === "shadow" ? "warn" : "neutral"}>
                {mode}
              </Badge>
            ))}
          </button>
          {said && <p className="faint small prose part-notes">{said}</p>}
        </td>
        <td>
          <Versions part={part} />
        </td>
        <td>
          <Owner agent={agent.name} part={keyOf(part)} owner={part.owner} />
        </td>
        <td className="numeric">
          <RunsLink filter={part.filter}>{count(part.runs)}</RunsLink>
        </td>
        <td className="muted small">
          <Time at={part.first_seen_at} /> to <Time at={part.last_seen_at} />
        </td>
      </tr>
      {isOpen && (
        <tr>
          <td colSpan={COLUMNS}>
            <Details agent={agent} part={part} />
          </td>
        </tr>
      )}
    </>
  );
}

export function Parts({ agent }: { agent: Agent }) {
  const types = [...new Set(agent.parts.map(({ type }) => type))];
  if (!types.length) return <p className="muted">Its spans name no model, tool or artifact.</p>;
  return (
    <div className="stack">
      {types.map((type) => (
        <div key={type} className="card">
          <table className="table agent-parts" aria-label={typeName(type, true)}>
            <thead>
              <tr>
                <th>{typeName(type, true)}</th>
                <th style={{ width: 210 }}>Version</th>
                <th style={{ width: 170 }}>Owner</th>
                <th style={{ width: 80 }} className="numeric">
                  Runs
                </th>
                <th style={{ width: 250 }}>Seen</th>
              </tr>
            </thead>
            <tbody>
              {agent.parts
                .filter((part) => part.type === type)
                .map((part) => (
                  <Row key={part.name} agent={agent} part={part} />
                ))}
            </tbody>
          </table>
        </div>
      ))}
    </div>
  );
}
