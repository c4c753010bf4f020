import { Bot } from "lucide-react";
import { useMemo } from "react";
import type { Explanation } from "../../api/types";
import { plural } from "../../lib/format";
import { Section } from "../../ui/layout";
import { FindingBadge } from "../../ui/marks";
import { EvidenceLink } from "../span/evidence";
import { Diagram, type Drawing } from "./Diagram";
import type { Shape } from "./layout";

type Graph = Explanation["graph"];

const SHAPE: Shape = { direction: "LR", width: 210, height: 52 };
const LONGEST_SCOPE = 48;

function AgentBox({ name, span, calls, findings }: Graph["agents"][number]) {
  return (
    <EvidenceLink
      span={span}
      className="graph-box nopan"
      title={name}
      data-tone={findings.length ? "bad" : "neutral"}
    >
      <span className="row">
        <Bot />
        <strong className="truncate grow">{name}</strong>
        <FindingBadge place={findings[0] ?? -1} />
      </span>
      <span className="graph-detail">{plural(calls, "call")}</span>
    </EvidenceLink>
  );
}

function handoffLabel({ count, scope }: Graph["handoffs"][number]): string {
  const shortScope = scope && scope.length > LONGEST_SCOPE ? `${scope.slice(0, LONGEST_SCOPE)}…` : scope;
  return [count > 1 && `${count} times`, shortScope].filter(Boolean).join(", ");
}

export function Agents({ graph }: { graph: Graph }) {
  const drawing = useMemo((): Drawing => {
    const id = (name: string) => String(graph.agents.findIndex((agent) => agent.name === name));
    return {
      boxes: graph.agents.map((agent) => ({ id: id(agent.name), content: <AgentBox {...agent} /> })),
      arrows: graph.handoffs.map((handoff) => ({
        source: id(handoff.source),
        target: id(handoff.target),
        label: handoffLabel(handoff),
        kind: "plain",
      })),
    };
  }, [graph]);
  if (graph.agents.length < 2) return null;
  return (
    <Section title="Agents" hint="Who handed work to whom, and with what scope">
      <div className="card">
        <Diagram drawing={drawing} shape={SHAPE} />
      </div>
    </Section>
  );
}
