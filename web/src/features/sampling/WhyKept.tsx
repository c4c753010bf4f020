import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Time } from "../../ui/Time";
import { useMay } from "../people/me";
import { samplingQueries } from "./queries";

/** Nothing, for a run that sampling has no say over. */
export function WhyKept({ traceId }: { traceId: string }) {
  const { data: why } = useQuery({ ...samplingQueries.ofRun(traceId), enabled: useMay("evidence") });
  if (!why || why.state === "not_sampled") return null;
  if (why.due_at) {
    return (
      <p className="muted small">
        {why.summary} Its grace period ends at <Time at={why.due_at} />. A review or a hold keeps it.
      </p>
    );
  }
  return (
    <p className="muted small">
      <strong>Kept by sampling.</strong>
      {why.reasons.map(({ reason, text, span }) => (
        <span key={reason}>
          {" "}
          {span ? (
            <Link
              to="/runs/$traceId"
              params={{ traceId: span.trace_id }}
              search={{ span: span.span_id }}
              className="link"
            >
              {text}
            </Link>
          ) : (
            text
          )}
        </span>
      ))}
    </p>
  );
}
