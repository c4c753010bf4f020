import { useQuery, useQueryClient } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { useEffect, useState } from "react";
import { queries } from "../../api/queries";
import { Snippet } from "../../ui/copy";
import { Segmented } from "../../ui/Segmented";
import { Empty } from "../../ui/states";
import { useMe } from "../people/me";

const DEFAULT_URL = "http://127.0.0.1:4318";

const WAYS = [
  { value: "langgraph", label: "LangGraph" },
  { value: "openai_agents", label: "OpenAI Agents" },
  { value: "exporter", label: "OpenTelemetry" },
  { value: "files", label: "Files" },
];
const INSTRUMENTATIONS: Record<string, string> = {
  langgraph: "openinference-instrumentation-langchain",
  openai_agents: "openinference-instrumentation-openai-agents",
};

function KeyHint() {
  return (
    !useMe().open && (
      <p className="muted">KEY is an ingest key, which an admin makes under Settings → Keys.</p>
    )
  );
}

export function ExporterSnippet() {
  const lines = [
    `export OTEL_EXPORTER_OTLP_ENDPOINT=${location.origin}`,
    "export OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf",
    !useMe().open && "export OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20KEY",
  ];
  return (
    <>
      <Snippet code={lines.filter(Boolean).join("\n")} />
      <KeyHint />
    </>
  );
}

function WithTheSdk({ library }: { library: string }) {
  const options = [
    '"my-agent"',
    `instrument="${library}"`,
    'content_purpose="investigating failures"',
    location.origin !== DEFAULT_URL && `url="${location.origin}"`,
    !useMe().open && 'key="KEY"',
  ];
  const lines = options.filter(Boolean).map((option) => `    ${option},\n`);
  return (
    <>
      <p>Install Butfor in your agent's environment, from your clone of it:</p>
      <Snippet code={`pip install path/to/butfor ${INSTRUMENTATIONS[library]}`} />
      <p>
        Add this where the application starts, and run the agent. Without <code>content_purpose</code>, no
        prompt or result is recorded.
      </p>
      <Snippet code={`import butfor\n\nbutfor.init(\n${lines.join("")})`} />
      <KeyHint />
    </>
  );
}

function Instructions({ way }: { way: string }) {
  if (way in INSTRUMENTATIONS) return <WithTheSdk library={way} />;
  return way === "exporter" ? (
    <>
      <p>If your agent already exports OpenTelemetry, in any language, point it here and run it:</p>
      <ExporterSnippet />
    </>
  ) : (
    <>
      <p>Load OTLP files or chat transcripts that you already have:</p>
      <Snippet code={`butfor import --url ${location.origin} traces.json`} />
    </>
  );
}

export function FirstRun() {
  const client = useQueryClient();
  const [way, setWay] = useState("langgraph");
  const arrived = Boolean(useQuery({ ...queries.stats(), refetchInterval: 1500 }).data?.traces);
  useEffect(() => {
    if (arrived) client.invalidateQueries();
  }, [arrived, client]);

  return (
    <div className="scroll">
      <Empty title="Waiting for the first run">
        <Segmented label="Send it from" options={WAYS} value={way} onChoose={setWay} />
        <Instructions way={way} />
        <p>
          This page changes as soon as a run arrives. If it does not,{" "}
          <Link to="/status" className="link">
            Status
          </Link>{" "}
          shows who is sending and what was refused.
        </p>
        <p>
          No agent at hand? <code>butfor demo</code> runs one that fails and explains why, with no model key.
        </p>
      </Empty>
    </div>
  );
}
