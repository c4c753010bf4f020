import { infiniteQueryOptions, keepPreviousData, queryOptions } from "@tanstack/react-query";
import { getItems } from "../../api/client";
import { items, pagedItems, resource, toParameters, tracePath } from "../../api/queries";
import type { Reply } from "../../api/types";
import type { TimeRange } from "../../lib/timeRange";
import type { Parameters } from "../../lib/url";

export type Score = Reply<"/scores">["items"][number];
export type ScoreSummary = Reply<"/scores/summary">["items"][number];
export type RunScores = Reply<"/traces/{trace_id}/scores">;
export type Evaluator = Reply<"/evaluators">["items"][number];
export type EvaluatorType = Reply<"/evaluator-types">["items"][number];
export type SpecField = EvaluatorType["fields"][number];
export type Rule = Reply<"/evaluation-rules">["items"][number];
export type Spec = Record<string, unknown>;
export type Verdict = Pick<Score, "outcome" | "value" | "label" | "reason" | "trace_id" | "span_id">;

export interface Trial {
  result: Verdict;
  judge_model: string | null;
  cost: number | null;
}

export interface Repetition {
  trial: Trial;
  agrees: boolean;
  run_has_changed: boolean;
}

export interface Question extends TimeRange {
  evaluator?: string;
  evaluator_version?: string;
  source?: string;
  release?: string;
  rule_id?: string;
  outcome?: string;
}

const REFRESH_MS = 10_000;
const PROGRESS_MS = 1_000;

function withVersions(question: Question) {
  return { ...question, among: question.rule_id && "versions" };
}

export function scoreParameters(question: Question): Parameters {
  return toParameters(withVersions(question));
}

export function evaluatorPath(name: string): string {
  return `/evaluators/${encodeURIComponent(name)}`;
}

function isBusy({ state, kind, progress }: Rule): boolean {
  return state === "running" && (kind === "history" || progress.waiting > 0);
}

export const scoreQueries = {
  list: (question: Question) =>
    infiniteQueryOptions({
      ...pagedItems<Score>("/scores", withVersions(question)),
      placeholderData: keepPreviousData,
      refetchInterval: ({ state }) => (state.data?.pages.length === 1 ? REFRESH_MS : false),
    }),
  summary: (question: Question, by?: string) =>
    queryOptions({
      queryKey: ["/scores/summary", question, by],
      queryFn: ({ signal }) =>
        getItems<ScoreSummary>("/scores/summary", { ...scoreParameters(question), by }, signal),
      placeholderData: keepPreviousData,
      refetchInterval: REFRESH_MS,
    }),
  ofRun: (traceId: string) => resource<RunScores>(`${tracePath(traceId)}/scores`),
  evaluators: (archived = false) => items<Evaluator>("/evaluators", { archived: String(archived) }),
  versions: (name: string) => items<Evaluator>(`${evaluatorPath(name)}/versions`),
  types: () => items<EvaluatorType>("/evaluator-types"),
  rubrics: () => items<{ name: string; spec: Spec }>("/judges/rubrics"),
  latestRuns: () => resource<Reply<"/runs">>("/runs", { limit: 20 }),
  rules: () =>
    queryOptions({
      ...items<Rule>("/evaluation-rules"),
      refetchInterval: ({ state }) => (state.data?.some(isBusy) ? PROGRESS_MS : REFRESH_MS),
    }),
};
