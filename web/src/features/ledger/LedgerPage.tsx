import { useMutation, useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Download } from "lucide-react";
import { post } from "../../api/client";
import { resource } from "../../api/queries";
import type { Reply } from "../../api/types";
import { AreaPage } from "../../app/AreaPage";
import { count, duration, plural } from "../../lib/format";
import { Snippet } from "../../ui/copy";
import { DownloadLink } from "../../ui/DownloadLink";
import { Fact, Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { Loaded } from "../../ui/states";
import { Time } from "../../ui/Time";
import { useMe } from "../people/me";
import { useCommandLine } from "../people/useCommandLine";
import { type Audit, AuditResult } from "./AuditResult";

type Health = Reply<"/ledger">;

const LONG_LAG_SECONDS = 60;

function Alarms({ health }: { health: Health }) {
  const error = health.timestamping?.error;
  return (
    <>
      {health.disowned_leaves > 0 && (
        <Notice tone="bad">
          The ledger was changed behind the server's back. It no longer vouches for{" "}
          {count(health.disowned_leaves)} of its records.
        </Notice>
      )}
      {health.lag_seconds > LONG_LAG_SECONDS && (
        <Notice tone="warn">
          Sealing is {duration(health.lag_seconds * 1000)} behind. A change to a record does not show until it
          is sealed.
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
        <p className="muted grow">
          Compares all stored evidence, reviews and the access log with the ledger, and names any difference.
          A rollback of the whole server shows only against a checkpoint.
        </p>
        <button type="button" className="button primary" disabled={isRunning} onClick={() => start.mutate()}>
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

function Checkpoint({ timestamping }: Pick<Health, "timestamping">) {
  const { person } = useMe();
  const commandLine = useCommandLine();
  return (
    <Section title="Checkpoint">
      <div className="row">
        <p className="muted grow">
          A signed summary of the ledger as it is now. Keep one where this server's operator cannot change it,
          and a rollback or a rewrite of the whole ledger will show against it.
        </p>
        <DownloadLink path="/ledger/checkpoint">
          <Download /> Save checkpoint
        </DownloadLink>
      </div>
      <Snippet code={commandLine({ verb: "audit", options: { checkpoint: "checkpoint.txt" } })} />
      <p className="muted">
        That compares the two on your own machine.{" "}
        {person && (
          <>
            It needs an auditor's key in <code>BUTFOR_KEY</code>, which an admin makes.{" "}
          </>
        )}
        {timestamping
          ? `${timestamping.authority} has timestamped the first ${plural(timestamping.leaves, "record")}.`
          : "No outside authority timestamps checkpoints, so all times rest on this server's clock."}
      </p>
    </Section>
  );
}

function Bundles({ health }: { health: Health }) {
  return (
    <Section title="Bundles">
      <div className="row">
        <p className="muted grow">
          To hand over one task's evidence, open its run from an{" "}
          <Link to="/" className="link">
            incident
          </Link>{" "}
          or a search, and choose <strong>Bundle</strong>. With this public key anyone can verify it, with no
          server and no account. Send the key apart from the bundle.
        </p>
        <DownloadLink path="/ledger/key">
          <Download /> Save key
        </DownloadLink>
      </div>
      <Snippet code={health.key} />
      <Snippet code="butfor verify BUNDLE.zip --key ledger.key" />
      {!health.is_key_encrypted && (
        <p className="muted">
          The private key lies unencrypted in the data folder, so whoever can read that can sign. The operator
          can protect it with <code>BUTFOR_ENCRYPTION_KEY</code>.
        </p>
      )}
    </Section>
  );
}

function Report({ health }: { health: Health }) {
  const { timestamping } = health;
  return (
    <>
      <p className="muted">
        Evidence is sealed into the ledger as it arrives: actions, decisions, observations, and who read or
        changed what. The ledger is signed and only grows, so a later change to any of them shows.
      </p>
      <Alarms health={health} />
      <dl className="figures">
        <Fact name="Records sealed">{count(health.leaves)}</Fact>
        <Fact name="Waiting to be sealed">{health.unsealed ? count(health.unsealed) : "Nothing"}</Fact>
        <Fact name="Last signed">
          <Time at={health.signed_at} />
        </Fact>
        <Fact name="Last timestamped">
          {timestamping?.latest_at ? <Time at={timestamping.latest_at} /> : timestamping ? "Not yet" : "Off"}
        </Fact>
      </dl>
      <Audits last={health.last_audit} />
      <Checkpoint timestamping={timestamping} />
      <Bundles health={health} />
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
