import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { useState } from "react";
import { ask } from "../../api/client";
import type { Kind } from "../../api/types";
import { plural, shortId } from "../../lib/format";
import { queryString } from "../../lib/url";
import { Fact, Section } from "../../ui/layout";
import { Badge, KINDS, KindIcon, Notice } from "../../ui/marks";
import { Gradually } from "../../ui/paging";
import { Loaded } from "../../ui/states";
import { Value } from "../../ui/Value";
import { AgentCommands } from "../experiments/AgentCommands";
import { CaseForm } from "./CaseForm";
import { type Case, casePath, datasetPath, datasetQueries, useDatasetChange } from "./queries";
import { gist } from "./wording";

interface RecordedStep {
  kind: Kind;
  name: string;
  input?: unknown;
  output?: unknown;
}

export function Source({ of: { source_trace_id: traceId, evidence } }: { of: Case }) {
  if (!traceId) return null;
  return (
    <span className="row">
      {evidence === "expired" ? (
        <code className="faint" title={traceId}>
          {shortId(traceId)}
        </code>
      ) : (
        <Link to="/runs/$traceId/explanation" params={{ traceId }} className="link mono">
          {shortId(traceId)}
        </Link>
      )}
      {evidence === "expired" && <Badge tone="open">Expired</Badge>}
      {evidence === "content_expired" && <Badge tone="open">Content expired</Badge>}
    </span>
  );
}

function Step({ step: { kind, name, input, output } }: { step: RecordedStep }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details className="card-row" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary className="row">
        <KindIcon kind={kind in KINDS ? kind : "other"} />
        <span className="nowrap">{name}</span>
        <span className="faint truncate">{gist(output)}</span>
      </summary>
      {isOpen && <Value value={{ input: input ?? null, output: output ?? null }} />}
    </details>
  );
}

function Parts({ shown, dataset, mayChange }: { shown: Case; dataset: string; mayChange: boolean }) {
  const { input, expected, criteria_in_words, metadata, recording, evidence } = shown;
  const steps = (recording?.steps ?? []) as RecordedStep[];
  return (
    <>
      {evidence && evidence !== "stored" && (
        <Notice tone="neutral">
          {evidence === "expired"
            ? "The original run has expired, or is not stored in this project."
            : "The content of the original run has expired."}{" "}
          The case keeps its own copy.
        </Notice>
      )}
      <Section title="Input">
        <Value value={input} />
      </Section>
      {expected != null && (
        <Section title="Expected">
          <Value value={expected} />
        </Section>
      )}
      {criteria_in_words.length > 0 && (
        <Section title="Criteria">
          <ul className="card">
            {criteria_in_words.map((words, index) => (
              <li key={index} className="card-row prose">
                {words}
              </li>
            ))}
          </ul>
        </Section>
      )}
      {recording && (
        <Section title="Recording" hint={`${plural(steps.length, "step")}, which answer the agent’s calls`}>
          <div className="card recorded-steps">
            <Gradually items={steps}>{(step, index) => <Step key={index} step={step} />}</Gradually>
          </div>
        </Section>
      )}
      {Object.keys(metadata).length > 0 && (
        <Section title="Metadata">
          <Value value={metadata} />
        </Section>
      )}
      {mayChange && criteria_in_words.length > 0 && (
        <Section title="Minimize" hint="Drop what the faulty release does not need in order to fail">
          <AgentCommands commands={[{ verb: "datasets minimize", words: [dataset, shown.id] }]} />
        </Section>
      )}
    </>
  );
}

interface Props {
  name: string;
  id: string;
  version?: string;
  mayChange: boolean;
  open: (id?: string) => Promise<void>;
}

export function CaseDetail({ name, id, version, mayChange, open }: Props) {
  const query = useQuery(datasetQueries.case(name, id, version));
  // The case as it was when the edit began, so that a change made meanwhile is not written over.
  const [edited, setEdited] = useState<Case>();
  const removal = useDatasetChange(async () => {
    await ask("DELETE", `${datasetPath(name)}/cases${queryString({ id })}`);
    await open();
  });

  if (edited) {
    return (
      <CaseForm
        start={edited}
        hasMetadata
        submit="Save as a new version"
        save={async (parts) => {
          await ask("PATCH", casePath(name, id), { ...parts, seen_in: edited.changed_in });
          await open(id);
          setEdited(undefined);
        }}
        cancel={() => query.refetch().then(() => setEdited(undefined))}
      />
    );
  }
  return (
    <Loaded query={query}>
      {(shown) => (
        <div className="stack case-parts">
          <div className="row wrap">
            <dl className="facts grow">
              <Fact name="Last changed in">{`version ${shown.changed_in}`}</Fact>
              <Fact name="From the run">{shown.source_trace_id && <Source of={shown} />}</Fact>
            </dl>
            {mayChange && (
              <>
                <button type="button" className="button" onClick={() => setEdited(shown)}>
                  Edit
                </button>
                <button
                  type="button"
                  className="button"
                  title="It stays in the earlier versions"
                  disabled={removal.isPending}
                  onClick={removal.mutate}
                >
                  Remove
                </button>
              </>
            )}
          </div>
          {removal.error && <Notice tone="bad">{removal.error.message}</Notice>}
          <Parts shown={shown} dataset={name} mayChange={mayChange} />
        </div>
      )}
    </Loaded>
  );
}
