import { Snippet } from "../../ui/copy";
import { ShownOnce } from "../../ui/ShownOnce";
import type { NewApiKey } from "./queries";

function usage({ role, key }: NewApiKey): { title: string; lines: string[] }[] {
  const own = [`export BUTFOR_URL=${location.origin}`, `export BUTFOR_KEY=${key}`];
  if (role === "verifier")
    return [{ title: "For a reconciler", lines: [...own, "butfor reconcile reconcilers.toml"] }];
  if (role !== "ingest")
    return [{ title: "For the command line, Python and MCP", lines: [...own, "butfor runs"] }];
  const exporter = [
    `export OTEL_EXPORTER_OTLP_ENDPOINT=${location.origin}`,
    "export OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf",
    `export OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20${key}`,
  ];
  return [
    { title: "For Butfor's SDK and butfor import", lines: own },
    { title: "For any OpenTelemetry exporter", lines: exporter },
  ];
}

export function NewKey({ made, onDone }: { made: NewApiKey; onDone: () => void }) {
  const snippets = usage(made).map(({ title, lines }) => (
    <div key={title} className="card-row stack">
      <span className="muted small">{title}</span>
      <Snippet code={lines.join("\n")} />
    </div>
  ));
  return (
    <ShownOnce label="The new key" secret={made.key} copy="Copy the key" usage={snippets} onDone={onDone}>
      <strong>{made.name}</strong>{" "}
      <span className="muted">Copy the key now. Butfor keeps only its hash.</span>
    </ShownOnce>
  );
}
