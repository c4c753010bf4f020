import {
  Ban,
  Check,
  CircleAlert,
  CircleDashed,
  CircleHelp,
  CirclePause,
  type LucideIcon,
} from "lucide-react";
import type { Progress } from "../../api/types";
import { duration, plural } from "../../lib/format";
import { Badge, type Tone } from "../../ui/marks";
import { Gradually } from "../../ui/paging";
import { Text } from "../../ui/Text";
import { JumpLink } from "../span/JumpLink";

export type Step = Progress["steps"][number];

export const STATES: Record<Step["state"], { Icon: LucideIcon; tone: Tone; words: string }> = {
  ran: { Icon: Check, tone: "neutral", words: "Ran" },
  failed: { Icon: CircleAlert, tone: "bad", words: "Failed" },
  denied: { Icon: Ban, tone: "warn", words: "Denied" },
  waiting: { Icon: CirclePause, tone: "warn", words: "Waiting" },
  unknown: { Icon: CircleHelp, tone: "warn", words: "Outcome unknown" },
  not_run: { Icon: CircleDashed, tone: "warn", words: "Not run" },
};

const CALLS_SHOWN = 5;

export function tally(steps: Step[], noun: string): string {
  const planned = steps.filter((step) => step.planned);
  if (!planned.length) return plural(steps.length, noun);
  const ran = planned.filter(({ state }) => state === "ran").length;
  const others = steps.filter((step) => !step.planned && step.calls.length).length;
  return `${ran} of ${plural(planned.length, noun)} ran${others ? `, and ${others} not planned` : ""}`;
}

function Calls({ step }: { step: Step }) {
  const hidden = step.calls.length - CALLS_SHOWN;
  if (!step.calls.length) return <Badge tone="warn">Not run</Badge>;
  return (
    <>
      {hidden > 0 && <span className="faint small">{plural(hidden, "earlier call")}</span>}
      {step.calls.slice(-CALLS_SHOWN).map(({ span, state, duration_ms }) => {
        const { Icon, tone, words } = STATES[state];
        return (
          <JumpLink key={span.span_id} span={span} className="row call">
            <Badge tone={tone}>
              <Icon /> {words}
            </Badge>
            <span className="faint small number">{duration(duration_ms)}</span>
          </JumpLink>
        );
      })}
    </>
  );
}

/** What was stated on the left, and what was done about it on the right. */
export function Steps({ steps, numbered }: { steps: Step[]; numbered?: boolean }) {
  const names = (places: number[]) => places.map((place) => steps[place]?.name).join(", ");
  const isStated = steps.some(({ planned }) => planned);
  return (
    <ol className="card lines">
      <Gradually items={steps}>
        {(step, index) => (
          <li key={index} className="planned-step">
            {numbered && <span className="faint number">{step.planned ? index + 1 : "+"}</span>}
            <div className="grow">
              <div className="row wrap">
                <code className="prose">{step.name}</code>
                {isStated && !step.planned && <Badge tone="warn">Not planned</Badge>}
                {step.stated_status && <span className="muted small prose">{step.stated_status}</span>}
              </div>
              {step.description && (
                <p className="muted">
                  <Text text={step.description} limit={300} />
                </p>
              )}
              {step.depends_on.length > 0 && (
                <p className="faint small prose">After {names(step.depends_on)}</p>
              )}
              {step.began_before.length > 0 && (
                <p className="warn small prose">Began before {names(step.began_before)} had run</p>
              )}
            </div>
            <div className="calls">
              <Calls step={step} />
            </div>
          </li>
        )}
      </Gradually>
    </ol>
  );
}
