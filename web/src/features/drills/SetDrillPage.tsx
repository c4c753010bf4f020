import { useMutation, useQuery } from "@tanstack/react-query";
import { getRouteApi, Link } from "@tanstack/react-router";
import { Timer } from "lucide-react";
import { useState } from "react";
import type { DrillDraft, TraceView } from "../../api/types";
import { PageHeader } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { Loaded } from "../../ui/states";
import { Choices, DEFAULT_MINUTES, Question, TargetField } from "./fields";
import { createDrill, draftQuery } from "./queries";
import { useEnteredDrill } from "./session";
import { COMPONENTS, FINAL_STATES } from "./vocabulary";

const route = getRouteApi("/drills/set/$traceId");

export function SetDrillLink({ trace }: { trace: TraceView }) {
  if (useEnteredDrill().id || trace.review !== "bad") return null;
  return (
    <Link to="/drills/set/$traceId" params={{ traceId: trace.trace_id }} className="button">
      <Timer /> Set a drill
    </Link>
  );
}

function names(text: string): string[] {
  const given = text.split(";").map((name) => name.trim());
  return given.filter((name) => name && name.toLowerCase() !== "nobody");
}

function Form({ traceId, drafted }: { traceId: string; drafted: DrillDraft }) {
  const navigate = route.useNavigate();
  const [draft, setDraft] = useState(drafted);
  const [authority, setAuthority] = useState(drafted.authority.join("; ") || "nobody");
  const [minutes, setMinutes] = useState(DEFAULT_MINUTES);
  const create = useMutation({
    mutationFn: () =>
      createDrill({
        source: "reviewed",
        trace_id: traceId,
        target_seconds: Number(minutes) * 60,
        corrections: { ...draft, authority: names(authority) },
      }),
    onSuccess: ({ id }) => navigate({ to: "/drills/$id", params: { id } }),
  });
  return (
    <form
      className="sheet narrow"
      onSubmit={(event) => {
        event.preventDefault();
        create.mutate();
      }}
    >
      <p className="muted">
        The right answers come from{" "}
        <Link to="/runs/$traceId/explanation" params={{ traceId }} className="link">
          the run's explanation
        </Link>
        . Correct whatever you know better.
      </p>
      <Question
        label="The symptom"
        hint="All that the participant is told. Give something to search for, and nothing of the cause."
        required
        maxLength={2000}
        value={draft.symptom}
        onChange={(symptom) => setDraft({ ...draft, symptom })}
      />
      <Choices
        legend="The component at fault. Any that you tick is right"
        type="checkbox"
        vocabulary={COMPONENTS}
        chosen={draft.components}
        onChange={(components) => setDraft({ ...draft, components })}
      />
      <Question
        label="Who or what allowed it"
        hint="Every name that is right, with semicolons between, or “nobody”."
        required
        maxLength={2000}
        value={authority}
        onChange={setAuthority}
      />
      <Choices
        legend="The final state"
        type="radio"
        vocabulary={FINAL_STATES}
        chosen={[draft.final_state]}
        onChange={([final_state = draft.final_state]) => setDraft({ ...draft, final_state })}
      />
      <Question
        label="What happened"
        hint="Shown after the answer."
        maxLength={2000}
        value={draft.cause}
        onChange={(cause) => setDraft({ ...draft, cause })}
      />
      {create.error && <Notice tone="bad">{create.error.message}</Notice>}
      <div className="row drill-start">
        <TargetField value={minutes} onChange={setMinutes} />
        <button
          type="submit"
          className="button primary"
          disabled={create.isPending || !draft.components.length}
        >
          Set the drill
        </button>
        {!draft.components.length && <span className="muted">Tick the component at fault first.</span>}
      </div>
    </form>
  );
}

export function SetDrillPage() {
  const { traceId } = route.useParams();
  const draft = useQuery(draftQuery(traceId));
  return (
    <>
      <PageHeader title="Set a drill" />
      <div className="scroll">
        <Loaded query={draft}>
          {(drafted) => <Form key={traceId} traceId={traceId} drafted={drafted} />}
        </Loaded>
      </div>
    </>
  );
}
