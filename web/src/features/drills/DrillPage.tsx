import { useMutation, useQuery } from "@tanstack/react-query";
import { getRouteApi, Link } from "@tanstack/react-router";
import { Trash2 } from "lucide-react";
import type { Drill } from "../../api/types";
import { CopyButton } from "../../ui/copy";
import { PageHeader, Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { Loaded } from "../../ui/states";
import { AnswerForm } from "./AnswerForm";
import { deleteDrill, drillQuery } from "./queries";
import { Outcome, Result } from "./Result";
import { Start } from "./Start";
import { enterDrill, leaveDrill, useEnteredDrill } from "./session";
import { clock } from "./vocabulary";

const route = getRouteApi("/drills/$id");

function Ready({ drill }: { drill: Drill }) {
  return (
    <Section title="This drill is ready">
      <p className="muted">
        The symptom shows when the clock starts. You then have {clock(drill.target_seconds)} to name the
        component at fault, who or what allowed it, and the final state.
      </p>
      <Start drill={async () => drill} />
      <p className="row muted">
        Or hand it to someone: <code className="truncate">{location.href}</code>
        <CopyButton text={() => location.href} label="Copy the drill's address" />
      </p>
    </Section>
  );
}

function Running({ drill, isEntered }: { drill: Drill; isEntered: boolean }) {
  if (isEntered) return <AnswerForm key={drill.id} id={drill.id} />;
  return (
    <Notice tone="accent">
      The clock is running{drill.participant && ` for ${drill.participant}`}.{" "}
      <button type="button" className="link" onClick={() => enterDrill(drill.id)}>
        Go on with it in this browser
      </button>
    </Notice>
  );
}

export function DrillPage() {
  const id = route.useParams().id.toLowerCase();
  const navigate = route.useNavigate();
  const query = useQuery(drillQuery(id));
  const isEntered = useEnteredDrill().id === id;
  const removal = useMutation({
    mutationFn: () => deleteDrill(id),
    onSuccess: () => {
      if (isEntered) leaveDrill();
      return navigate({ to: "/drills" });
    },
  });
  return (
    <Loaded query={query} title="Drill">
      {(drill) => (
        <>
          <PageHeader title={drill.source === "generated" ? "A generated incident" : "A reviewed run"}>
            <Outcome drill={drill} />
            <span className="muted truncate">{drill.participant}</span>
            <span className="push" />
            {drill.result && (
              <Link to="/drills" className="button">
                Take another
              </Link>
            )}
            <button
              type="button"
              className="button"
              onClick={() => confirm("Delete this drill and its result?") && removal.mutate()}
            >
              <Trash2 /> Delete
            </button>
          </PageHeader>
          <div className="scroll">
            <div className="sheet narrow">
              {removal.error && <Notice tone="bad">{removal.error.message}</Notice>}
              {drill.symptom && (drill.result || !isEntered) && (
                <blockquote className="drill-symptom">{drill.symptom}</blockquote>
              )}
              {drill.state === "ready" && <Ready drill={drill} />}
              {drill.state === "running" && <Running drill={drill} isEntered={isEntered} />}
              {drill.result && <Result drill={drill} result={drill.result} />}
            </div>
          </div>
        </>
      )}
    </Loaded>
  );
}
