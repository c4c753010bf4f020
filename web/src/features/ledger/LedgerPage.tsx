import { useMutation, useQuery } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { API, post } from "../../api/client";
import { resource } from "../../api/queries";
import type { Reply } from "../../api/types";
import { AreaPage } from "../../app/AreaPage";
import { count, duration } from "../../lib/format";
import { Snippet } from "../../ui/copy";
import { Fact, Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { Loaded } from "../../ui/states";
import { Time } from "../../ui/Time";
import { type Audit, AuditResult } from "./AuditResult";

type Health = Reply<"/ledger">;

const LONG_LAG_SECONDS = 60;

function Alarms({ health }: { health: Health }) {
  const error = health.timestamping?.error;
  return (
    <>
      {health.disowned_leaves > 0 && (
        <Notice tone="bad">
          The log was changed behind the server's back. It no longer vouches for{" "}
          {count(health.disowned_leaves)} of its leaves.
        </Notice>
      )}
      {health.lag_seconds > LONG_LAG_SECONDS && (
        <Notice tone="warn">
          Sealing is {duration(health.lag_seconds * 1000)} behind. A change to a row does not show until it is
          sealed.
        </Notice>
      )}
      {error && <Notice tone="warn">Checkpoints are not being timestamped. {error}</Notice>}
    </>
  );
}

function Audits({ last }: { last: Health["last_audit"] }) {
  const start = useMutation({ mutationFn: () => post<Audit>("/ledger/audits", {}) });
  const id = start.data?.id ?? last?.id;
  const { data: audit } = useQuery({
    ...resource<Audit>(`/ledger/audits/${id}`),
    enabled: Boolean(id),
    refetchInterval: ({ state }) => state.data?.status === "running" && !state.error && 500,
  });
  const isRunning = start.isPending || audit?.status === "running";
  return (
    <Section title="Audit" hint={last && !isRunning && <Time at={audit?.ended_at ?? last.at} />}>
      <div className="row">
        <p className="muted grow">Compares all stored evidence, reviews and the journal with the log.</p>
        <button type="button" className="button" disabled={isRunning} onClick={() => start.mutate()}>
          {isRunning ? "Auditing…" : "Audit now"}
        </button>
      </div>
      {start.error && <Notice tone="bad">{start.error.message}</Notice>}
      {audit && <AuditResult audit={audit} />}
      {!audit && !start.data && last && (
        <Notice tone={last.discrepancies ? "bad" : "good"}>
          {last.discrepancies
            ? `The last audit found ${count(last.discrepancies)} amiss. Audit again to list them.`
            : "The last audit found nothing amiss."}
        </Notice>
      )}
    </Section>
  );
}

function Save({ path, name, children }: { path: string; name: string; children: string }) {
  return (
    <a className="button" href={API + path} download={name}>
      <Download /> {children}
    </a>
  );
}

function Report({ health }: { health: Health }) {
  const { timestamping } = health;
  return (
    <>
      <Alarms health={health} />
      <dl className="figures">
        <Fact name="Leaves in the log">{count(health.leaves)}</Fact>
        <Fact name="Waiting to be sealed">{health.unsealed ? count(health.unsealed) : "Nothing"}</Fact>
        <Fact name="Last signed">
          <Time at={health.signed_at} />
        </Fact>
        <Fact name="Last timestamped">
          {timestamping?.latest_at ? <Time at={timestamping.latest_at} /> : timestamping ? "Not yet" : "Off"}
        </Fact>
      </dl>
      <Audits last={health.last_audit} />
      <Section title="Checkpoint">
        <div className="row">
          <p className="muted grow">
            Keep one where this server's operator cannot change it. Only against such a copy does a rollback
            or a rewrite of the whole log show.
          </p>
          <Save path="/ledger/checkpoint" name="checkpoint.txt">
            Save checkpoint
          </Save>
        </div>
        <Snippet code="butfor audit --checkpoint checkpoint.txt --output checkpoint.txt" />
        <p className="muted">
          {timestamping
            ? `${timestamping.authority} timestamps checkpoints, so far the first ${count(timestamping.leaves)} leaves.`
            : "Times rest on this server's clock. BUTFOR_TIMESTAMP_URL names an RFC 3161 authority to vouch for them."}
        </p>
      </Section>
      <Section title="Public key">
        <div className="row">
          <p className="muted grow">
            With it anyone can check a task's bundle offline. Hand it over apart from the bundle.
          </p>
          <Save path="/ledger/key" name="ledger.key">
            Save key
          </Save>
        </div>
        <Snippet code={health.key} />
        <Snippet code="butfor verify BUNDLE.zip --key ledger.key" />
        {!health.is_key_encrypted && (
          <p className="muted">
            The private key lies unencrypted in the data folder, so whoever can read that can sign.
            BUTFOR_ENCRYPTION_KEY protects it.
          </p>
        )}
      </Section>
    </>
  );
}

function Ledger() {
  const health = useQuery({ ...resource<Health>("/ledger"), refetchInterval: 5_000 });
  return <Loaded query={health}>{(loaded) => <Report health={loaded} />}</Loaded>;
}

export function LedgerPage() {
  return (
    <AreaPage area="Audit">
      <Ledger />
    </AreaPage>
  );
}
