import {
  Binary,
  Bot,
  Box,
  Brain,
  Check,
  CircleAlert,
  CirclePause,
  ClipboardCheck,
  Database,
  FileSearch,
  Info,
  ListChecks,
  ListTodo,
  type LucideIcon,
  Shield,
  ShieldCheck,
  Sparkles,
  ThumbsDown,
  ThumbsUp,
  TriangleAlert,
  Workflow,
  Wrench,
  Zap,
} from "lucide-react";
import type { ReactNode } from "react";
import type { Kind, Review, Status } from "../api/types";

export type Tone = "neutral" | "open" | "accent" | "good" | "warn" | "bad";

export function Badge({
  tone = "neutral",
  title,
  children,
}: {
  tone?: Tone;
  title?: string;
  children: ReactNode;
}) {
  return (
    <span className="badge" data-tone={tone} title={title}>
      {children}
    </span>
  );
}

export function Notice({ tone, children }: { tone: Tone; children: ReactNode }) {
  return (
    <div className="notice" data-tone={tone} role={tone === "bad" ? "alert" : undefined}>
      {tone === "bad" || tone === "warn" ? <TriangleAlert /> : <Info />}
      <div className="grow">{children}</div>
    </div>
  );
}

export const KINDS: Record<Kind, { Icon: LucideIcon; family: string }> = {
  agent: { Icon: Bot, family: "agent" },
  workflow: { Icon: Workflow, family: "agent" },
  plan: { Icon: ListTodo, family: "agent" },
  task: { Icon: ListChecks, family: "agent" },
  llm: { Icon: Sparkles, family: "model" },
  reasoning: { Icon: Brain, family: "model" },
  embedding: { Icon: Binary, family: "model" },
  tool: { Icon: Wrench, family: "tool" },
  action: { Icon: Zap, family: "tool" },
  retrieval: { Icon: FileSearch, family: "data" },
  memory: { Icon: Database, family: "data" },
  guardrail: { Icon: Shield, family: "other" },
  evaluation: { Icon: ClipboardCheck, family: "other" },
  other: { Icon: Box, family: "other" },
};

export function KindIcon({ kind }: { kind: Kind }) {
  const { Icon, family } = KINDS[kind];
  return (
    <span className="kind-icon" data-family={family} title={kind}>
      <Icon />
    </span>
  );
}

/** A run without an error is grey, not green: it may still have done the wrong thing. */
export function StatusIcon({ status }: { status: Status }) {
  if (status === "error") return <CircleAlert className="bad" role="img" aria-label="Error" />;
  if (status === "paused") return <CirclePause className="warn" role="img" aria-label="Paused" />;
  return <Check className="faint" role="img" aria-label="No error" />;
}

export function StatusBadge({ status }: { status: Status }) {
  if (status === "ok") return null;
  return status === "error" ? <Badge tone="bad">Error</Badge> : <Badge tone="warn">Paused</Badge>;
}

export function ReviewBadge({ review }: { review: Review | null }) {
  if (!review) return null;
  return (
    <Badge tone={review} title={`Marked ${review}`}>
      {review === "good" ? <ThumbsUp /> : <ThumbsDown />} {review}
    </Badge>
  );
}

export function TrustBadge({ verified }: { verified: boolean }) {
  return verified ? (
    <Badge tone="good" title="Confirmed by a source other than the agent">
      <ShieldCheck /> Verified
    </Badge>
  ) : (
    <Badge tone="open" title="Rests on the agent's own record; nothing independent confirms it">
      Claimed
    </Badge>
  );
}

export function FindingBadge({ place }: { place: number }) {
  return (
    place >= 0 && (
      <Badge tone="bad" title="In the causal chain">
        Cause {place + 1}
      </Badge>
    )
  );
}
