import {
  Copy,
  DoorOpen,
  Frown,
  Headset,
  type LucideIcon,
  Meh,
  MessageSquare,
  Pencil,
  RotateCcw,
  Smile,
  SpellCheck,
} from "lucide-react";
import type { Run, RunGroup } from "../../api/types";
import { count, label } from "../../lib/format";
import { Badge, type Tone } from "../../ui/marks";
import type { FeedbackItem } from "./queries";

export const KINDS: Record<FeedbackItem["kind"], { Icon: LucideIcon; plural: string; tone: Tone }> = {
  rating: { Icon: Meh, plural: "Ratings", tone: "neutral" },
  correction: { Icon: SpellCheck, plural: "Corrections", tone: "warn" },
  comment: { Icon: MessageSquare, plural: "Comments", tone: "neutral" },
  retry: { Icon: RotateCcw, plural: "Retries", tone: "warn" },
  edit: { Icon: Pencil, plural: "Edits", tone: "neutral" },
  copy: { Icon: Copy, plural: "Copies", tone: "neutral" },
  abandonment: { Icon: DoorOpen, plural: "Abandoned", tone: "warn" },
  escalation: { Icon: Headset, plural: "Escalations", tone: "warn" },
};

/** A user's word is no verified fact and no proven fault, so it is neither green nor red. */
const SENTIMENTS = {
  good: { Icon: Smile, tone: "accent" },
  neutral: { Icon: Meh, tone: "neutral" },
  bad: { Icon: Frown, tone: "warn" },
} as const;

export function KindBadge({ item: { kind, sentiment, rating } }: { item: FeedbackItem }) {
  const { Icon, tone } = sentiment ? SENTIMENTS[sentiment] : KINDS[kind];
  const value = rating && rating < 1 ? ` (${Number(rating.toFixed(2))})` : "";
  return (
    <Badge tone={tone}>
      <Icon /> {sentiment ? `Rated ${sentiment}${value}` : label(kind)}
    </Badge>
  );
}

export function FeedbackMark({ feedback }: { feedback: Run["feedback"] }) {
  if (!feedback) return null;
  const { Icon, tone } = SENTIMENTS[feedback];
  const name = `${label(feedback)} feedback`;
  return (
    <Badge tone={tone} title={name}>
      {feedback === "neutral" ? (
        <MessageSquare role="img" aria-label={name} />
      ) : (
        <Icon role="img" aria-label={name} />
      )}
    </Badge>
  );
}

export function RatingCounts({ ratings }: { ratings: RunGroup["ratings"] }) {
  return (
    <span className="row">
      {(["good", "neutral", "bad"] as const).map((sentiment) => {
        const { Icon, tone } = SENTIMENTS[sentiment];
        return ratings?.[sentiment] ? (
          <Badge key={sentiment} tone={tone} title={`Rated ${sentiment}`}>
            <Icon role="img" aria-label={label(sentiment)} /> {count(ratings[sentiment])}
          </Badge>
        ) : null;
      })}
    </span>
  );
}
