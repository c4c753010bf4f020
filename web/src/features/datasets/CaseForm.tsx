import { type ReactNode, useState } from "react";
import { isContainer } from "../../lib/json";
import { Notice } from "../../ui/marks";
import { CriteriaEditor, type Criterion } from "./CriteriaEditor";
import { type Case, useDatasetChange } from "./queries";
import { editable, typedValue } from "./wording";

interface Props {
  start?: Case;
  hasId?: boolean;
  hasMetadata?: boolean;
  submit: string;
  save: (parts: Record<string, unknown>) => Promise<unknown>;
  cancel: () => void;
  /** Further fields, which stand beside the id. */
  children?: ReactNode;
}

function TextArea(props: { label: string; hint: string; text: string; onChange: (text: string) => void }) {
  return (
    <label className="labelled">
      <span>
        {props.label} <span className="faint">({props.hint})</span>
      </span>
      <textarea
        className="field"
        rows={2}
        spellCheck={false}
        value={props.text}
        onChange={(event) => props.onChange(event.target.value)}
      />
    </label>
  );
}

export function CaseForm({ start, hasId, hasMetadata, submit, save, cancel, children }: Props) {
  const metadataBefore = start && Object.keys(start.metadata).length ? start.metadata : null;
  const [id, setId] = useState(start?.id ?? "");
  const [input, setInput] = useState(editable(start?.input));
  const [expected, setExpected] = useState(editable(start?.expected));
  const [metadata, setMetadata] = useState(editable(metadataBefore));
  const [criteria, setCriteria] = useState<Criterion[]>(
    start?.criteria.map((spec, index) => ({ spec, words: start.criteria_in_words[index] })) ?? [],
  );
  const [isCriterionOpen, setCriterionOpen] = useState(false);

  const saving = useDatasetChange(async () => {
    const about = typedValue(metadata, metadataBefore, "The metadata") ?? {};
    if (!isContainer(about) || Array.isArray(about)) throw new Error("The metadata must be a JSON object.");
    if (!start && !input.trim()) throw new Error("A case needs an input.");
    await save({
      ...(hasId && { id }),
      ...(hasMetadata && { metadata: about }),
      input: typedValue(input, start?.input, "The input"),
      expected: typedValue(expected, start?.expected, "The expected answer"),
      criteria: criteria.map(({ spec }) => spec),
    });
  });

  return (
    <div className="stack case-form">
      {hasId && (
        <div className="row wrap form-line">
          {children}
          <label className="labelled grow">
            Id
            <input
              className="field mono"
              value={id}
              maxLength={200}
              placeholder="Made up if left empty"
              onChange={(event) => setId(event.target.value)}
            />
          </label>
        </div>
      )}
      <TextArea label="Input" hint="text or JSON" text={input} onChange={setInput} />
      <TextArea label="Expected answer" hint="optional" text={expected} onChange={setExpected} />
      <CriteriaEditor criteria={criteria} onChange={setCriteria} onOpen={setCriterionOpen} />
      {hasMetadata && (
        <TextArea label="Metadata" hint="a JSON object" text={metadata} onChange={setMetadata} />
      )}
      {saving.error && <Notice tone="bad">{saving.error.message}</Notice>}
      <div className="row">
        <button
          type="button"
          className="button primary"
          disabled={saving.isPending || isCriterionOpen}
          onClick={saving.mutate}
        >
          {submit}
        </button>
        <button type="button" className="button" onClick={cancel}>
          Cancel
        </button>
      </div>
    </div>
  );
}
