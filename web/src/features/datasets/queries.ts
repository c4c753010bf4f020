import { keepPreviousData, useMutation } from "@tanstack/react-query";
import { request } from "../../api/client";
import { items, pagedItems, resource, tracePath } from "../../api/queries";
import { queryClient } from "../../api/queryClient";
import type { components } from "../../api/schema";
import type { Page, Reply, Run } from "../../api/types";
import { parseExact } from "../../lib/json";
import { type Parameters, queryString } from "../../lib/url";
import { useMe } from "../people/me";

export type Dataset = Reply<"/datasets/{name}">;
export type Case = Reply<"/datasets/{name}/cases/{case_id}">;
export type CaseChange = Reply<"/datasets/{name}/changes">["items"][number];
export type Version = Reply<"/datasets/{name}/versions">["items"][number];
export type CaseReference = Reply<"/traces/{trace_id}/cases">["items"][number];
export type Draft = Reply<"/traces/{trace_id}/case-draft">;
export type Change = Required<components["schemas"]["DatasetChange"]>;
export type Part = NonNullable<components["schemas"]["ImportColumn"]["part"]>;

export interface Preview {
  columns: { name: string; part: Part | null }[];
  problem: string | null;
  change: Change | null;
  first_cases: Case[];
}

export function datasetPath(name: string): string {
  return `/datasets/${encodeURIComponent(name)}`;
}

export function casePath(name: string, id: string): string {
  return `${datasetPath(name)}/cases/${encodeURIComponent(id)}`;
}

export const datasetQueries = {
  all: () => resource<Page<Dataset>>("/datasets"),
  dataset: (name: string, version?: string) => resource<Dataset>(datasetPath(name), { version }),
  cases: ({ name, version }: Dataset, q?: string) => ({
    ...pagedItems<Case>(`${datasetPath(name)}/cases`, { version, q }),
    placeholderData: keepPreviousData,
  }),
  case: (name: string, id: string, version?: string) => resource<Case>(casePath(name, id), { version }),
  versions: (name: string) => pagedItems<Version>(`${datasetPath(name)}/versions`),
  changes: ({ name, version }: Dataset) =>
    pagedItems<CaseChange>(`${datasetPath(name)}/changes`, { version }),
  chatReport: ({ name, version }: Dataset) =>
    resource<Reply<"/datasets/{name}/chat-report">>(`${datasetPath(name)}/chat-report`, { version }),
  reviewedRuns: () => pagedItems<Run>("/runs", { filter: "review = good or review = bad" }),
  madeFrom: (traceId: string) => items<CaseReference>(`${tracePath(traceId)}/cases`),
  draft: (traceId: string) => resource<Draft>(`${tracePath(traceId)}/case-draft`),
};

export async function upload<Body>(
  path: string,
  file: File,
  parameters: Parameters,
  signal?: AbortSignal,
): Promise<Body> {
  const headers = { "Content-Type": "application/octet-stream" };
  const reply = await request(path + queryString(parameters), {
    method: "POST",
    headers,
    body: file,
    signal,
  });
  return parseExact(reply) as Body;
}

/** Unlike `useChange`, it keeps the reply, which says what the change came to. */
export function useDatasetChange<Input, Body>(change: (input: Input) => Promise<Body>) {
  return useMutation({ mutationFn: change, onSuccess: () => void queryClient.invalidateQueries() });
}

export function useMayChange(): boolean {
  const { rights, tenant } = useMe();
  return !tenant && (["judge", "evidence", "content"] as const).every((right) => rights.includes(right));
}
