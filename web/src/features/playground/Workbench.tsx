import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Play, Square } from "lucide-react";
import { type ReactNode, useState } from "react";
import { compact, cost } from "../../lib/format";
import { useKeys } from "../../lib/keys";
import { PageHeader, Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { Segmented } from "../../ui/Segmented";
import { judgeQueries } from "../judges/queries";
import { useMay } from "../people/me";
import { useChecks } from "../prompts/checks";
import { type Draft, isBlank, type PromptContent } from "../prompts/content";
import { PromptEditor } from "../prompts/PromptEditor";
import { promptQueries } from "../prompts/queries";
import { SaveDialog } from "../prompts/SaveDialog";
import { useKeptDraft } from "../prompts/useKeptDraft";
import { VariableFields } from "../prompts/VariableFields";
import { Answers } from "./Answers";
import { asNextVersion, describeAdditions, withoutAdditions } from "./additions";
import { type DatasetChoice, DatasetRun } from "./DatasetRun";
import { asFields, filledIn } from "./filling";
import { isSame, ModelPicker, NoModels } from "./Models";
import type { Model, RecordedCall } from "./queries";
import { useThreads } from "./useThreads";
import "./playground.css";

export interface StoredVersion {
  name: string;
  version: number;
}

interface Setup extends DatasetChoice {
  mode: "once" | "dataset";
  models: Model[];
  values: Record<string, string>;
}

const MODES = [
  { value: "once", label: "Once" },
  { value: "dataset", label: "Over a dataset" },
] satisfies { value: Setup["mode"]; label: string }[];
const SPEND_MS = 10_000;
const BLANK = { mode: "once", dataset: "", limit: "", batchId: "" } as const;

function Spent() {
  const spent = useQuery({ ...judgeQueries.spend(), refetchInterval: SPEND_MS }).data;
  if (!spent) return null;
  const unpriced = `${compact(spent.unpriced_tokens)} of ${compact(spent.cap_tokens)} unpriced tokens`;
  return (
    <span className="faint small truncate push" title="The project's spending cap, which its judges share">
      {spent.period === "day" ? "Today" : "This month"}: {cost(spent.usd)} of {cost(spent.cap_usd)}
      {spent.unpriced_tokens > 0 && `, ${unpriced}`}
    </span>
  );
}

function VersionLink({ name, version }: StoredVersion) {
  return (
    <Link to="/prompts/$name" params={{ name }} search={{ version: String(version) }} className="link">
      version {version} of {name}
    </Link>
  );
}

interface Props {
  /** Of what was opened. Edits are kept under it. */
  place: string;
  start: Draft;
  offered: Model[];
  source: ReactNode;
  stored?: StoredVersion;
  recorded?: RecordedCall;
}

export function Workbench({ place, start, offered, source, stored, recorded }: Props) {
  const { draft, setDraft, isEdited, discard } = useKeptDraft(`playground ${place}`, start);
  // A prompt's versions share their models and values.
  const setupPlace = stored && !recorded ? stored.name : place;
  const { draft: setup, setDraft: setSetup } = useKeptDraft<Setup>(`playground setup ${setupPlace}`, {
    ...BLANK,
    models: [],
    evaluators: [],
    values: asFields(recorded?.variables ?? {}),
  });
  const change = (changed: Partial<Setup>) => setSetup({ ...setup, ...changed });
  const [saving, setSaving] = useState<{ content: PromptContent; base?: StoredVersion }>();
  const [lastSaved, setSaved] = useState<StoredVersion & { draft: Draft; place: string }>();
  const saved = lastSaved?.place === place ? lastSaved : undefined;
  const running = useThreads();
  const maySave = useMay("configure");

  const itsModel = offered.filter(({ model }) => model === start.model);
  const kept = setup.models.filter((model) => offered.some((one) => isSame(one, model)));
  const models = kept.length ? kept : [...itsModel, ...offered].slice(0, 1);
  const { filled, problem } = isBlank(draft) ? {} : filledIn(draft, setup.values);
  const own = filled && filledIn(withoutAdditions(draft), setup.values).filled;
  const added = draft.type === "chat" && describeAdditions(draft.messages);
  const checked = useChecks(filled?.prompt).data;
  const names = [...(checked?.variables ?? []), ...(checked?.placeholders ?? [])];
  const fault = problem ?? (filled && checked?.problem);
  const base = saved ?? stored;
  const isAsSaved = saved?.draft === draft;
  const isOnce = setup.mode === "once";
  const run = filled && isOnce && models.length ? () => running.run(filled, models) : undefined;
  useKeys({ "Mod+Enter": saving ? undefined : run });

  const isOfCall = recorded && stored && base?.name === stored.name;
  const original = useQuery({
    ...promptQueries.version(stored?.name ?? "", stored?.version ?? ""),
    enabled: Boolean(isOfCall),
  }).data;
  const nextVersion = isOfCall
    ? own && original && asNextVersion(own.prompt, recorded, original)
    : own?.prompt;

  const saveButton = (label: string, content?: PromptContent, base?: StoredVersion) => (
    <button
      type="button"
      className="button"
      disabled={!content}
      onClick={() => setSaving(content && { content, base })}
    >
      {label}
    </button>
  );
  return (
    <>
      <PageHeader title="Playground">
        {source}
        <span className="grow" />
        {isEdited && (
          <button type="button" className="button" onClick={discard}>
            Discard edits
          </button>
        )}
        {maySave && saveButton("Save as a new prompt", own?.prompt)}
        {maySave && base && saveButton("Save as a new version", nextVersion, base)}
      </PageHeader>
      <div className="split playground">
        <div className="scroll stack playground-prompt">
          {saved && (
            <Notice tone="good">
              Saved as <VersionLink {...saved} />.
            </Notice>
          )}
          {recorded && stored && (
            <p className="muted">
              The call was made from <VersionLink {...stored} />
              {Object.keys(recorded.variables).length > 0 && ", with the values below"}.
              {added && ` The application added ${added}, which saving and datasets leave out.`}
            </p>
          )}
          {recorded?.gaps.map((gap) => (
            <Notice key={gap} tone="warn">
              {gap}
            </Notice>
          ))}
          <PromptEditor draft={draft} onChange={setDraft} hidesModel />
          {fault && <Notice tone="bad">{fault}</Notice>}
          {names.length > 0 && (
            <Section title="Variables" hint={!isOnce && "For those that a case does not fill"}>
              <VariableFields names={names} values={setup.values} onChange={(values) => change({ values })} />
            </Section>
          )}
        </div>
        <div className="scroll stack">
          {offered.length > 0 && (
            <>
              <div className="row">
                <Segmented
                  label="How to run"
                  options={MODES}
                  value={setup.mode}
                  onChoose={(mode) => change({ mode })}
                />
                <Spent />
                {running.threads.some(({ state }) => state === "running") && (
                  <button type="button" className="button" onClick={running.stopAll}>
                    <Square /> Stop
                  </button>
                )}
                {isOnce && (
                  <button
                    type="button"
                    className="button primary"
                    title="Ctrl+Enter"
                    disabled={!run}
                    onClick={run}
                  >
                    <Play /> Run
                  </button>
                )}
              </div>
              <div className="row wrap">
                <ModelPicker offered={offered} chosen={models} onChange={(models) => change({ models })} />
              </div>
              {start.model && !itsModel.length && !kept.length && (
                <p className="faint small">This server does not offer {start.model}.</p>
              )}
            </>
          )}
          {!offered.length && <NoModels />}
          {isOnce || !offered.length ? (
            <Answers
              running={running}
              chosen={models}
              offered={offered}
              recorded={recorded}
              onSave={
                maySave && nextVersion
                  ? (model) => setSaving({ content: { ...nextVersion, model }, base })
                  : undefined
              }
            />
          ) : (
            <DatasetRun
              name={
                base
                  ? `${base.name}@${base.version}${(saved ? !isAsSaved : isEdited) ? " (edited)" : ""}`
                  : "Playground"
              }
              filled={own}
              models={models}
              choice={setup}
              onChange={change}
            />
          )}
        </div>
      </div>
      {saving && (
        <SaveDialog
          name={saving.base?.name}
          startedFrom={saving.base?.version}
          content={saving.content}
          onSaved={({ name, version }) => {
            setSaved({ name, version, draft, place });
            setSaving(undefined);
          }}
          onClose={() => setSaving(undefined)}
        />
      )}
    </>
  );
}
