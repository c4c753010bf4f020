import { useQuery } from "@tanstack/react-query";
import { queries } from "../../api/queries";
import type { ServerStatus } from "../../api/types";
import { bytes, count, duration, label } from "../../lib/format";
import { Fact, PageHeader, Section } from "../../ui/layout";
import { Badge, Notice } from "../../ui/marks";
import { Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { DestinationsNotice } from "../alerts/marks";
import { DoctorLink } from "../doctor/DoctorLink";
import { ForwardingStatus } from "../forwarding/ForwardingStatus";
import { RemapNotice } from "../remapping/RemapNotice";
import { ExporterSnippet } from "../runs/FirstRun";
import { UnpricedModels } from "../settings/UnpricedModels";
import { Backups } from "./Backups";
import { Cluster } from "./Cluster";
import { Jobs } from "./Jobs";
import { Reconcilers } from "./Reconcilers";
import { useTrouble } from "./StatusAlarm";

const REFUSALS: Column<ServerStatus["refusals"][number]>[] = [
  { name: "Reason", width: "24%", wraps: true, cell: ({ reason }) => label(reason) },
  { name: "Example", wraps: true, cell: ({ example }) => <span className="muted">{example}</span> },
  { name: "Count", width: 90, numeric: true, cell: (refusal) => count(refusal.count) },
  { name: "Last", width: 150, numeric: true, cell: ({ last_at }) => <Time at={last_at} /> },
];

const SENDERS: Column<ServerStatus["senders"][number]>[] = [
  { name: "Service", width: "24%", cell: ({ service }) => service },
  { name: "Instrumentation", cell: ({ emitter }) => <code className="muted">{emitter}</code> },
  { name: "Read as", width: 140, cell: ({ dialect }) => dialect },
  { name: "Spans", width: 90, numeric: true, cell: ({ spans }) => count(spans) },
  { name: "Last", width: 150, numeric: true, cell: ({ last_at }) => <Time at={last_at} /> },
];

const LIMITS: Column<ServerStatus["limits"][number]>[] = [
  { name: "Limit", cell: ({ name }) => label(name) },
  {
    name: "Value",
    width: 220,
    numeric: true,
    cell: ({ value, unit }) => (unit === "bytes" ? bytes(value) : `${count(value)} ${unit}`),
  },
];

function Report({ status }: { status: ServerStatus }) {
  const { cluster, refusals, senders } = status;
  return (
    <div className="sheet">
      {status.store_error && <Notice tone="bad">Spans cannot be stored: {status.store_error}</Notice>}
      {cluster?.warnings.map((warning) => (
        <Notice key={warning} tone="warn">
          {warning}
        </Notice>
      ))}
      <DestinationsNotice />
      {status.is_trial && (
        <Notice tone="warn">
          This server runs on a trial restore. It sends no alert and forwards nothing until the file{" "}
          <code>trial</code> is deleted from its data folder and it is started again.
        </Notice>
      )}
      <dl className="figures">
        <Fact name="Runs">{count(status.traces)}</Fact>
        <Fact name="Spans">{count(status.spans)}</Fact>
        <Fact name="Last received">
          {status.last_received_at ? <Time at={status.last_received_at} /> : "Nothing yet"}
        </Fact>
        <Fact name="Lists trail by">{status.lag_seconds > 0 && duration(status.lag_seconds * 1000)}</Fact>
        {!cluster && (
          <>
            <Fact name="Disk used">{bytes(status.disk.used_bytes)}</Fact>
            <Fact name="Disk free">{bytes(status.disk.free_bytes)}</Fact>
            <Fact name="Last backup">
              {status.last_backup_at ? <Time at={status.last_backup_at} /> : "None"}
            </Fact>
          </>
        )}
      </dl>
      <dl className="facts">
        <Fact name="Butfor">{status.version}</Fact>
        <Fact name="Set-up">{cluster ? "Cluster" : "Embedded"}</Fact>
        <Fact name="ClickHouse">{status.engine_version}</Fact>
        <Fact name="Running since">{!cluster && <Time at={status.started_at} />}</Fact>
        <Fact name="OTLP over HTTP">{location.origin}</Fact>
        <Fact name="OTLP over gRPC">{status.grpc_port ? `port ${status.grpc_port}` : "off"}</Fact>
      </dl>
      <RemapNotice />
      <UnpricedModels models={status.unpriced_models} />
      {cluster && <Cluster cluster={cluster} />}
      <Section title="Refused" hint="Exporters seldom report this">
        <div className="card">
          {refusals.length ? (
            <Table label="Refusals" columns={REFUSALS} rows={refusals} rowKey={({ reason }) => reason} />
          ) : (
            <p className="card-row muted">Nothing has been refused.</p>
          )}
        </div>
      </Section>
      <Section title="Senders">
        {senders.length ? (
          <div className="card">
            <Table
              label="Senders"
              columns={SENDERS}
              rows={senders}
              rowKey={({ service, emitter, dialect }) => `${service}/${emitter}/${dialect}`}
            />
          </div>
        ) : (
          <>
            <p className="muted">Nothing has sent spans yet. Point an OpenTelemetry exporter here:</p>
            <ExporterSnippet />
          </>
        )}
      </Section>
      {!cluster && <Backups />}
      <Reconcilers />
      <ForwardingStatus />
      <Jobs jobs={status.jobs} />
      <Section title="Limits">
        <div className="card">
          <Table label="Limits" columns={LIMITS} rows={status.limits} rowKey={({ name }) => name} />
        </div>
      </Section>
    </div>
  );
}

export function StatusPage() {
  const status = useQuery({ ...queries.status(), refetchInterval: 5_000 });
  const trouble = useTrouble();
  return (
    <>
      <PageHeader title="Status">
        {status.data && trouble?.tone !== "bad" && <Badge tone="good">Receiving</Badge>}
        {trouble && <Badge tone={trouble.tone}>{trouble.text}</Badge>}
        <span className="push" />
        <DoctorLink />
      </PageHeader>
      <div className="scroll">
        <Loaded query={status}>{(loaded) => <Report status={loaded} />}</Loaded>
      </div>
    </>
  );
}
