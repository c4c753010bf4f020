import { Link } from "@tanstack/react-router";
import { ChevronRight } from "lucide-react";
import type { Explanation, Statement } from "../../api/types";
import { label } from "../../lib/format";
import { Badge, TrustBadge } from "../../ui/marks";
import { Gradually } from "../../ui/paging";
import { FindingSources } from "../blast/links";
import { Severity } from "../incidents/marks";
import { FindingVerdict } from "../replay/FindingVerdict";
import { useRun } from "../run/useRun";
import { EvidenceLink } from "../span/evidence";
import { Sentence } from "./Sentence";

export function Statements({ statements }: { statements: Statement[] }) {
  return (
    <div className="statements">
      <Gradually items={statements}>
        {({ text, evidence, verified }, index) => (
          <p key={index} className="prose">
            {evidence ? (
              <EvidenceLink span={evidence} className="cited">
                <Sentence text={text} />
                <ChevronRight />
              </EvidenceLink>
            ) : (
              <Sentence text={text} />
            )}{" "}
            {verified && <TrustBadge verified />}
          </p>
        )}
      </Gradually>
    </div>
  );
}

export function Chain({ explanation: { findings, root_cause, baselines } }: { explanation: Explanation }) {
  const { traceId, baseline } = useRun();
  const root = findings.findIndex(
    ({ span_id, code }) => span_id === root_cause?.span_id && code === root_cause.code,
  );
  return (
    <ol className="card card-row chain">
      {findings.map((finding, index) => (
        <li key={index} data-root={index === root}>
          <span className="chain-step">{index + 1}</span>
          <div className="stack">
            <p className="prose">
              <Badge tone={index === root ? "bad" : "neutral"}>
                {index === root && "Root cause: "}
                {label(finding.category)}
              </Badge>{" "}
              <FindingVerdict finding={finding} />{" "}
              <strong>
                {/* The five answers have just given the root cause's own sentence. */}
                <Sentence text={index === root ? finding.headline : finding.summary} />
              </strong>
            </p>
            {finding.evidence.length > 0 && <Statements statements={finding.evidence} />}
            <div className="row wrap small chain-links">
              <span className="row muted">
                <Severity severity={finding.severity} /> The {label(finding.party).toLowerCase()} answers for
                it
              </span>
              <EvidenceLink span={finding} className="link" data-stop>
                Open the step
              </EvidenceLink>
              {finding.source && (
                <EvidenceLink span={finding.source} className="link" data-stop>
                  Open where it came from
                </EvidenceLink>
              )}
              {index === root && baselines.length > 0 && (
                <Link
                  to="/runs/$traceId/comparison"
                  params={{ traceId }}
                  search={{ baseline }}
                  className="link"
                >
                  Compare with a good run
                </Link>
              )}
              {finding.missing_step && (
                <span className="muted">
                  Missing step: <code>{finding.missing_step}</code>
                </span>
              )}
            </div>
            {index !== root && <FindingSources finding={finding} />}
          </div>
        </li>
      ))}
    </ol>
  );
}
