import { Link } from "@tanstack/react-router";
import { ChevronRight } from "lucide-react";
import { useState } from "react";
import type { Explanation } from "../../api/types";
import { plural } from "../../lib/format";
import { asText } from "../../lib/json";
import { Badge, KindIcon, StatusBadge, type Tone } from "../../ui/marks";
import { Gradually } from "../../ui/paging";
import { Marked } from "../../ui/Text";
import { Scalar } from "../../ui/Value";
import { useMay } from "../people/me";
import { BASES } from "../settings/ToolEffects";
import { EvidenceLink } from "../span/evidence";
import { Withheld } from "../span/Withheld";
import { Sentence } from "./Sentence";

type Write = Explanation["writes"][number];
type Argument = Write["arguments"][number];

const LONGEST_MARK = 80;
const WRITES_AT_FIRST = 6;

const ORIGINS: Record<Argument["origin"], [string, Tone]> = {
  user: ["User", "accent"],
  instructions: ["Instructions", "neutral"],
  tool_result: ["Tool result", "neutral"],
  document: ["Document", "neutral"],
  memory: ["Memory", "neutral"],
  usual: ["Usual value", "neutral"],
  nowhere: ["No source", "open"],
  unknown: ["Not recorded", "neutral"],
};

function ArgumentRow({
  argument: { path, value, origin, description, source, excerpt, written_by },
}: {
  argument: Argument;
}) {
  const [name, tone] = ORIGINS[origin];
  const mayRead = useMay("content");
  return (
    <div className="card-row argument">
      <code className="muted prose">{path}</code>
      <span>{mayRead ? <Scalar value={value} /> : <Withheld />}</span>
      <Badge tone={tone}>{name}</Badge>
      <div className="prose">
        {source ? (
          <EvidenceLink
            span={source}
            find={mayRead ? asText(value).slice(0, LONGEST_MARK) : undefined}
            className="cited"
          >
            <Sentence text={description} />
            <ChevronRight />
          </EvidenceLink>
        ) : (
          description
        )}
        {written_by && (
          <EvidenceLink span={written_by} className="link small nowrap written-by">
            Open the write
          </EvidenceLink>
        )}
        {excerpt && (
          <blockquote className="excerpt">
            <Marked text={excerpt} sought={asText(value)} />
          </blockquote>
        )}
      </div>
    </div>
  );
}

function WriteCard({ write, blamed }: { write: Write; blamed: boolean }) {
  return (
    <div className="card">
      <div className="card-row card-head row">
        <KindIcon kind="tool" />
        <EvidenceLink span={write} className="cited mono truncate" data-stop>
          <strong>{write.name}</strong>
        </EvidenceLink>
        {write.blocked_by ? (
          <Badge tone="warn">Blocked by {write.blocked_by}</Badge>
        ) : (
          <StatusBadge status={write.status} />
        )}
        {blamed && <Badge tone="bad">In the causal chain</Badge>}
        <Link to="/settings" className="faint small push truncate cited" title="Change which tools write">
          A write, {BASES[write.basis]}
        </Link>
      </div>
      <Gradually items={write.arguments}>
        {(argument, index) => <ArgumentRow key={index} argument={argument} />}
      </Gradually>
    </div>
  );
}

/** The first few writes, and every write in the causal chain wherever it stands. */
export function Writes({ writes, findings }: Pick<Explanation, "writes" | "findings">) {
  const [leading, setLeading] = useState(WRITES_AT_FIRST);
  const blamed = new Set(findings.map(({ span_id }) => span_id));
  const shown = writes.filter(({ span_id }, index) => index < leading || blamed.has(span_id));
  return (
    <>
      {shown.map((write, index) => (
        <WriteCard key={index} write={write} blamed={blamed.has(write.span_id)} />
      ))}
      {shown.length < writes.length && (
        <button type="button" className="button" onClick={() => setLeading(leading * 5)}>
          {plural(writes.length - shown.length, "more write")}
        </button>
      )}
    </>
  );
}
