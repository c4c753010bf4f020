import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { type FormEvent, useState } from "react";
import { put } from "../../api/client";
import { useChange } from "../../api/queries";
import { AreaPage } from "../../app/AreaPage";
import { plural } from "../../lib/format";
import { Notice } from "../../ui/marks";
import { Loaded } from "../../ui/states";
import { Time } from "../../ui/Time";
import { useMay } from "../people/me";
import { AttributeLists, Budgets, SizeLimits } from "./Bounds";
import { ContentRules } from "./ContentRules";
import { Patterns, PersonalData } from "./PersonalData";
import { type Draft, toDraft, toPolicy } from "./parts";
import { type PolicyInForce, policyQuery } from "./queries";
import "./capture.css";

interface Edit {
  draft: Draft;
  replaces: number;
}

function PolicyForm({ inForce }: { inForce: PolicyInForce }) {
  const { version, saved_at, warnings, kept_actions } = inForce;
  const mayChange = useMay("govern");
  const [edit, setEdit] = useState<Edit>();
  const save = useChange(({ draft, replaces }: Edit) =>
    put(`/capture/policy?replaces=${replaces}`, toPolicy(draft)),
  );
  const policy = edit?.draft ?? toDraft(inForce.policy);
  const change = (parts: Partial<Draft>) =>
    setEdit({ replaces: version, ...edit, draft: { ...policy, ...parts } });

  function discard() {
    setEdit(undefined);
    save.reset();
  }

  function submit(event: FormEvent) {
    event.preventDefault();
    if (edit) save.mutate(edit, { onSuccess: discard });
  }

  return (
    <form className="capture-policy" aria-label="Capture policy" onSubmit={submit}>
      <p className="muted">
        The policy is applied before anything is written, and leaves alone what is stored already. Secrets and
        card numbers always go. The{" "}
        <Link to="/audit/capture" className="link">
          capture report
        </Link>{" "}
        shows what arrives.
        {kept_actions > 0 &&
          ` Real values of ${plural(kept_actions, "action")} are kept, encrypted, for reconcilers.`}
      </p>
      <fieldset className="capture-policy" disabled={!mayChange}>
        <ContentRules policy={policy} change={change} />
        <PersonalData policy={policy} change={change} />
        <Patterns policy={policy} change={change} />
        <AttributeLists policy={policy} change={change} />
        <SizeLimits policy={policy} change={change} />
        <Budgets policy={policy} change={change} use={inForce.budgets} />
      </fieldset>
      <footer className="stack">
        {!edit &&
          warnings.map((warning) => (
            <Notice key={warning} tone="warn">
              {warning}
            </Notice>
          ))}
        {save.error && <Notice tone="bad">{save.error.message}</Notice>}
        <div className="row">
          <span className="muted grow" role="status">
            {edit && "Not saved"}
            {!edit && !saved_at && "No policy yet: everything is stored"}
            {!edit && saved_at && (
              <>
                Version {version}, in force since <Time at={saved_at} />
              </>
            )}
          </span>
          {mayChange ? (
            <>
              <button type="button" className="button" disabled={!edit} onClick={discard}>
                Discard
              </button>
              <button type="submit" className="button primary" disabled={!edit || save.isPending}>
                Save policy
              </button>
            </>
          ) : (
            <span className="muted">An admin can change it.</span>
          )}
        </div>
      </footer>
    </form>
  );
}

function LoadedPolicy() {
  return <Loaded query={useQuery(policyQuery())}>{(inForce) => <PolicyForm inForce={inForce} />}</Loaded>;
}

export function PolicyPage() {
  return (
    <AreaPage area="Settings">
      <LoadedPolicy />
    </AreaPage>
  );
}
