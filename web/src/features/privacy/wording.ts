import { plural } from "../../lib/format";
import type { Erasure, RetentionPreview } from "./queries";

const list = new Intl.ListFormat("en-GB");

function listed(parts: (string | 0)[]): string {
  return list.format(parts.filter((part) => part !== 0)) || "nothing";
}

export function amounts({ traces, spans, logs, observations, files }: Erasure["removed"]): string {
  return listed([
    traces && plural(traces, "run"),
    spans && plural(spans, "span"),
    logs && plural(logs, "log record"),
    observations && plural(observations, "observation"),
    files && plural(files, "file"),
  ]);
}

export function tally({ content, traces, evidence, metrics }: RetentionPreview["expires"]): string {
  return listed([
    content && `the content of ${plural(content, "record")}`,
    traces && plural(traces, "span"),
    evidence && `${plural(evidence, "record")} of evidence`,
    metrics && `the figures of ${plural(metrics, "run")}`,
  ]);
}
