import { useMutation, useQuery } from "@tanstack/react-query";
import { Sparkles } from "lucide-react";
import { useState } from "react";
import { post } from "../../api/client";
import type { Explanation } from "../../api/types";
import { cost, label } from "../../lib/format";
import { Section } from "../../ui/layout";
import { Badge, Notice, type Tone } from "../../ui/marks";
import { Text } from "../../ui/Text";
import { Time } from "../../ui/Time";
import { useMay, useMe } from "../people/me";
import { useRun } from "../run/useRun";
import { EvidenceLink } from "../span/evidence";
import { judgeQueries, type Opinion, opinionsPath } from "./queries";

const AGREEMENT: Record<Opinion["agreement"], [string, Tone]> = {
  agrees: ["Agrees with the explanation", "accent"],
  same_category: ["Same category, another step", "warn"],
  same_step: ["Same step, another category", "warn"],
  disagrees: ["Disagrees with the explanation", "warn"],
};

function StepLink({ step }: { step: Opinion["cited"][number] }) {
  return (
    <EvidenceLink span={step.span} className="link truncate">
      {step.name}
    </EvidenceLink>
  );
}

function OpinionCard({ opinion }: { opinion: Opinion }) {
  const [agreement, tone] = AGREEMENT[opinion.agreement];
  return (
    <article className="card card-row stack">
      <header className="row wrap">
        <Badge tone="open">A model's opinion</Badge>
        <Badge tone={tone}>{agreement}</Badge>
        <span className="faint small push">
          {opinion.model} · <Time at={opinion.created_at} />
          {opinion.cost !== null && ` · ${cost(opinion.cost)}`}
        </span>
      </header>
      <p>
        <strong>{opinion.category ? label(opinion.category) : "It finds no fault"}</strong>
        {opinion.origin && (
          <>
            , beginning at <StepLink step={opinion.origin} />
          </>
        )}
      </p>
      <Text text={opinion.reasoning} />
      <p className="row wrap small">
        <span className="faint">Cites</span>
        {opinion.cited.map((step) => (
          <StepLink key={step.span.span_id} step={step} />
        ))}
      </p>
      {opinion.cut && <p className="faint small">{opinion.cut}</p>}
    </article>
  );
}

export function SecondOpinion({ explanation }: { explanation: Explanation }) {
  const { traceId, baseline } = useRun();
  const { tenant } = useMe();
  const mayAsk = useMay("judge", "content") && !tenant;
  const opinions = useQuery({ ...judgeQueries.opinions(traceId, baseline), enabled: useMay("content") });
  const models = useQuery({ ...judgeQueries.models(), enabled: mayAsk }).data;
  const [place, setPlace] = useState(0);
  const chosen = models?.[place];
  const ask = useMutation({
    mutationFn: () => post(opinionsPath(traceId), { provider: chosen?.provider, model: chosen?.model }),
    onSuccess: () => opinions.refetch(),
  });
  const isWorthMentioning = models && explanation.root_cause;
  if (!(opinions.data?.length || chosen || isWorthMentioning)) return null;

  return (
    <Section
      title="Second opinion"
      hint="From a model that sees the steps and not the explanation. It is no evidence"
    >
      {opinions.data?.map((opinion) => (
        <OpinionCard key={opinion.id} opinion={opinion} />
      ))}
      {ask.error && <Notice tone="warn">{ask.error.message}</Notice>}
      {models && !chosen && (
        <p className="faint">
          The server has no model to ask. Start it with <code>BUTFOR_PROVIDER_URL</code> and{" "}
          <code>BUTFOR_PROVIDER_MODELS</code>.
        </p>
      )}
      {chosen && (
        <div className="row wrap">
          <button type="button" className="button" disabled={ask.isPending} onClick={() => ask.mutate()}>
            <Sparkles /> {ask.isPending ? "Asking…" : "Ask a model"}
          </button>
          <select
            className="field"
            aria-label="Model"
            value={place}
            onChange={(event) => setPlace(Number(event.target.value))}
          >
            {models.map(({ provider, model }, index) => (
              <option key={index} value={index}>
                {provider === "default" ? model : `${provider}: ${model}`}
              </option>
            ))}
          </select>
          <span className="faint small">This sends the run's content to that model.</span>
        </div>
      )}
    </Section>
  );
}
