import { infiniteQueryOptions, queryOptions } from "@tanstack/react-query";
import { get, remove } from "../../api/client";
import { pagedItems } from "../../api/queries";
import { queryClient } from "../../api/queryClient";
import type { Page, Reply } from "../../api/types";

export type Experiment = Reply<"/experiments/{experiment_id}">;
export type Results = Reply<"/experiments/{experiment_id}/results">;
export type CaseResult = Results["cases"][number];
export type CriterionTotals = Results["criteria"][number];
export type Comparison = Reply<"/experiments/{experiment_id}/comparison">;
export type ComparedCase = Comparison["cases"][number];
export type Trial = Reply<"/experiments/{experiment_id}/trials">["items"][number];

const REFRESH_MS = 5_000;
const MOST_REPEATS = 100;

function path(id: string): string {
  return `/experiments/${encodeURIComponent(id)}`;
}

export function plannedRuns({ setup }: Experiment): number {
  return setup.cases * setup.repeats;
}

/** One that the command line can import. The playground's runs and a script's own functions are not. */
export function isEntry(text: string): boolean {
  return /^[^:]+:[\p{L}_][\p{L}\p{N}_.]*$/u.test(text) && !/^(playground|__main__):/.test(text);
}

export function experimentsQuery(dataset: string | undefined) {
  return infiniteQueryOptions({
    ...pagedItems<Experiment>("/experiments", { dataset }),
    refetchInterval: REFRESH_MS,
  });
}

export function experimentQuery(id: string) {
  return queryOptions({
    queryKey: ["/experiments", id],
    queryFn: ({ signal }) => get<Experiment>(path(id), {}, signal),
    refetchInterval: ({ state }) =>
      state.data && state.data.runs < plannedRuns(state.data) ? REFRESH_MS : false,
  });
}

/** The number of runs is in these keys, so that they follow an experiment that is under way. */
export function resultsQuery({ id, runs }: Experiment) {
  return queryOptions({
    queryKey: ["/experiments", id, "results", runs],
    queryFn: ({ signal }) => get<Results>(`${path(id)}/results`, {}, signal),
    placeholderData: (earlier, query) => (query?.queryKey[1] === id ? earlier : undefined),
  });
}

export function comparisonQuery(baseline: Experiment, candidate: Experiment) {
  const pair = `${baseline.id} ${candidate.id}`;
  return queryOptions({
    queryKey: ["/experiments", pair, baseline.runs + candidate.runs],
    queryFn: ({ signal }) =>
      get<Comparison>(`${path(candidate.id)}/comparison`, { baseline_id: baseline.id }, signal),
    placeholderData: (earlier, query) => (query?.queryKey[1] === pair ? earlier : undefined),
  });
}

export function trialsQuery(id: string, result: CaseResult | null) {
  return queryOptions({
    queryKey: ["/experiments", id, "trials", result],
    queryFn: async ({ signal }) => {
      if (!result) return [];
      const asked = { position: result.position, limit: MOST_REPEATS };
      return (await get<Page<Trial>>(`${path(id)}/trials`, asked, signal)).items;
    },
  });
}

export async function deleteExperiment(id: string) {
  await remove(path(id));
  queryClient.invalidateQueries({ queryKey: ["/experiments", "pages"] });
}
