import { useQuery, useQueryClient } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import type { Selection } from "../../api/queries";
import { parseExact } from "../../lib/json";
import { PageHeader } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { Loaded, NotAllowed } from "../../ui/states";
import { hindrance, useMe } from "../people/me";
import type { Spec } from "../scores/queries";
import { trialQueries } from "./queries";
import { Trial } from "./Trial";
import { TrialForm } from "./TrialForm";
import "../scores/scores.css";
import "./trials.css";

const route = getRouteApi("/guardrails/try");

function specIn(text: string | undefined): Spec | undefined {
  try {
    const value = parseExact(text ?? "");
    return value && typeof value === "object" && !Array.isArray(value) ? (value as Spec) : undefined;
  } catch {
    return undefined;
  }
}

function Sheet() {
  const { guardrail, ...selection } = route.useSearch();
  const navigate = route.useNavigate();
  const client = useQueryClient();
  const types = useQuery(trialQueries.types());
  const spec = specIn(guardrail);
  const asked = JSON.stringify([guardrail, selection]);

  function start(chosen: Spec, runs: Selection) {
    client.resetQueries({ queryKey: trialQueries.trial(chosen, runs).queryKey });
    navigate({ search: { guardrail: JSON.stringify(chosen), ...runs } });
  }

  return (
    <div className="sheet narrow">
      <p className="muted">
        See what a guardrail would have done in runs that are over. A trial changes and stores nothing. For a
        function of your own, use <code>butfor guardrails try module:name</code>.
      </p>
      <Loaded query={types}>
        {(all) => <TrialForm key={asked} all={all} spec={spec} selection={selection} onTry={start} />}
      </Loaded>
      {guardrail && !spec && <Notice tone="bad">The guardrail in this address is not a JSON object.</Notice>}
      {spec && <Trial key={asked} spec={spec} selection={selection} />}
    </div>
  );
}

export function TrialPage() {
  const reason = hindrance(useMe(), "traces", "evidence", "content");
  return (
    <>
      <PageHeader title="Try a guardrail" />
      <div className="scroll">{reason ? <NotAllowed reason={reason} /> : <Sheet />}</div>
    </>
  );
}
