import { useNavigate } from "@tanstack/react-router";
import { useEffect, useState } from "react";
import { useKeys } from "../../lib/keys";
import { Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { useChecks, Warnings } from "./checks";
import { contentOf, type Draft, isBlank } from "./content";
import { Preview } from "./Preview";
import { PromptEditor } from "./PromptEditor";
import type { Version } from "./queries";
import { SaveDialog } from "./SaveDialog";
import type { useKeptDraft } from "./useKeptDraft";
import "./prompts.css";

interface Props {
  kept: ReturnType<typeof useKeptDraft<Draft>>;
  /** What the address names. Without one, this is a new prompt. */
  version?: Version;
}

function useAskBeforeClosing(isAsking: boolean) {
  useEffect(() => {
    if (!isAsking) return;
    const ask = (event: Event) => event.preventDefault();
    addEventListener("beforeunload", ask);
    return () => removeEventListener("beforeunload", ask);
  }, [isAsking]);
}

export function Editing({ kept: { draft, setDraft, isEdited, discard }, version }: Props) {
  const navigate = useNavigate();
  const [isSaving, setSaving] = useState(false);
  const { content, problem: jsonProblem } = isBlank(draft)
    ? { content: undefined, problem: undefined }
    : contentOf(draft);
  const checks = useChecks(content);
  const checked = content && checks.data;
  const problem = jsonProblem ?? checks.error?.message ?? checked?.problem;
  useAskBeforeClosing(isEdited);
  useKeys({ "Mod+s": () => setSaving(content !== undefined) });

  function onSaved({ name, version }: Version) {
    discard();
    navigate({ to: "/prompts/$name", params: { name }, search: { version: String(version) } });
  }

  return (
    <>
      <div className="toolbar row prompt-bar">
        <span className="muted truncate prompt-aside">
          {draft.from ? `From version ${draft.from}. ` : ""}
          {isEdited && "Not saved yet; this tab keeps your edit."}
          {version &&
            draft.from !== version.version &&
            ` Discard it to start from version ${version.version}.`}
        </span>
        <button
          type="button"
          className="button push"
          disabled={!isEdited}
          onClick={() => confirm("Discard your edit?") && discard()}
        >
          Discard
        </button>
        <button
          type="button"
          className="button primary"
          title="Ctrl+S or ⌘S"
          disabled={!content}
          onClick={() => setSaving(true)}
        >
          {version ? "Save as a new version" : "Save the prompt"}
        </button>
      </div>
      <div className="scroll">
        <div className="sheet prompt-editing">
          <PromptEditor draft={draft} onChange={setDraft} />
          <aside className="stack">
            <Section title="Checks">
              {problem ? (
                <Notice tone="bad">{problem}</Notice>
              ) : checked?.warnings.length ? (
                <Warnings warnings={checked.warnings} />
              ) : (
                <p className="faint">
                  {checked ? "No secret or risky construction was found." : "These run as you type."}
                </p>
              )}
            </Section>
            {content && checked && <Preview content={content} names={checked} />}
          </aside>
        </div>
      </div>
      {isSaving && content && (
        <SaveDialog
          name={version?.name}
          startedFrom={draft.from}
          content={content}
          onSaved={onSaved}
          onClose={() => setSaving(false)}
        />
      )}
    </>
  );
}
