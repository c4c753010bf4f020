import { Link } from "@tanstack/react-router";
import type { ReactNode } from "react";
import type { Explanation } from "../../api/types";
import { shortId } from "../../lib/format";
import { Section } from "../../ui/layout";
import { Badge } from "../../ui/marks";
import { Text } from "../../ui/Text";
import { quoted } from "../filter/completion";
import { EvidenceLink } from "../span/evidence";
import { Withheld } from "../span/Withheld";

type Failure = Explanation["failed_evaluations"][number];

export function FailureRow({ failure, children }: { failure: Failure; children?: ReactNode }) {
  const { evaluator, version, is_opinion, judge_model, value, reason } = failure;
  return (
    <li className="card-row stack">
      <div className="row wrap">
        <Badge tone={is_opinion ? "warn" : "bad"}>Failed</Badge>
        <strong className="truncate">{evaluator}</strong>
        {version && <span className="faint small">version {version}</span>}
        {value !== null && <span className="faint small number">value {Number(value.toPrecision(4))}</span>}
        {is_opinion && (
          <Badge tone="open" title="A model's judgement. Nothing has verified it.">
            Opinion{judge_model && ` of ${judge_model}`}
          </Badge>
        )}
        <span className="row push">{children}</span>
      </div>
      {reason === null ? <Withheld /> : reason && <Text text={reason} />}
    </li>
  );
}

export function FailedEvaluations({ failures }: { failures: Failure[] }) {
  if (!failures.length) return null;
  return (
    <Section title="Failed evaluations" hint="They show that the run is wrong, not why">
      <ul className="card">
        {failures.map((failure, index) => (
          <FailureRow key={index} failure={failure}>
            {failure.span.span_id && (
              <EvidenceLink span={failure.span} className="link small" data-stop>
                Span {shortId(failure.span.span_id)}
              </EvidenceLink>
            )}
            <Link
              to="/runs"
              search={{ filter: `${quoted(`score.${failure.evaluator}`)} = fail` }}
              className="link small"
            >
              All runs that fail it
            </Link>
          </FailureRow>
        ))}
      </ul>
    </Section>
  );
}
