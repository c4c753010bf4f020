import { useQueries, useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Radar } from "lucide-react";
import { useState } from "react";
import { queries } from "../../api/queries";
import type { Explanation, SpanRef, SpanView } from "../../api/types";
import { count } from "../../lib/format";
import { type NamedSource, sourcesOf } from "./source";
import "./blast.css";

const SHOWN_AT_FIRST = 4;
const EVIDENCE_READ = 6;

function SourceLinks({ sources }: { sources: NamedSource[] }) {
  const [isUnfolded, setUnfolded] = useState(false);
  const distinct = [...new Map(sources.map((one) => [one.label, one])).values()];
  const shown = isUnfolded ? distinct : distinct.slice(0, SHOWN_AT_FIRST);
  if (!distinct.length) return null;
  return (
    <nav className="row wrap small blast-links" aria-label="Blast radius">
      <span className="row faint">
        <Radar /> Blast radius of
      </span>
      {shown.map(({ label, source }) => (
        <Link key={label} to="/blast-radius" search={source} className="link truncate">
          {label}
        </Link>
      ))}
      {shown.length < distinct.length && (
        <button type="button" className="muted" onClick={() => setUnfolded(true)}>
          and {count(distinct.length - shown.length)} more
        </button>
      )}
    </nav>
  );
}

function useTenant(traceId: string, enabled: boolean): string | undefined {
  return useQuery({ ...queries.trace(traceId), enabled }).data?.tenant?.value;
}

function hasMemory(span: SpanView): boolean {
  return "butfor.memory.key" in span.details;
}

export function SpanSources({ span }: { span: SpanView }) {
  return <SourceLinks sources={sourcesOf(span, useTenant(span.trace_id, hasMemory(span)))} />;
}

/** An outdated policy, or where a bad input came from and the memory revisions that it passed through. */
export function FindingSources({ finding }: { finding: Explanation["findings"][number] }) {
  const cited = finding.evidence.flatMap(({ evidence }) => (evidence ? [evidence] : []));
  const origin = finding.code === "superseded_policy" ? finding : finding.source;
  const refs: SpanRef[] = origin ? [origin, ...cited.slice(0, EVIDENCE_READ)] : [];
  const distinct = [...new Map(refs.map((ref) => [ref.span_id, ref])).values()];
  const [source, ...others] = useQueries({ queries: distinct.map((ref) => queries.span(ref)) });
  const memories = others.flatMap(({ data }) => (data && hasMemory(data) ? [data] : []));
  const spans = source?.data ? [source.data, ...memories] : [];
  const tenant = useTenant(finding.trace_id, spans.some(hasMemory));
  return <SourceLinks sources={spans.flatMap((span) => sourcesOf(span, tenant))} />;
}

export function ReleaseRadius({ release }: { release: string }) {
  const label = "Blast radius of this release";
  return (
    <Link
      to="/blast-radius"
      search={{ kind: "release", name: release }}
      className="link blast-icon"
      title={label}
      aria-label={label}
    >
      <Radar />
    </Link>
  );
}
