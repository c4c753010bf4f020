import { infiniteQueryOptions, keepPreviousData } from "@tanstack/react-query";
import { get } from "../../api/client";
import { items } from "../../api/queries";
import type { Page, Reply } from "../../api/types";
import { type TimeRange, timeBounds } from "../../lib/timeRange";
import type { Parameters } from "../../lib/url";

export type Project = Reply<"/projects">["items"][number];
export type ApiKey = Reply<"/projects/{project_id}/keys">["items"][number];
export type NewApiKey = ApiKey & { key: string };
export type AccessEntry = Reply<"/access-log">["items"][number];

export interface Question extends TimeRange {
  actor?: string;
  type?: string;
  action?: string;
  target?: string;
  identifier?: string;
}

export function projectPath(id: string): string {
  return `/projects/${encodeURIComponent(id)}`;
}

export function logParameters({ range, since, until, ...rest }: Question): Parameters {
  return { ...rest, ...timeBounds({ range, since, until }) };
}

function pages<Item>(path: string, key: object, parameters: () => Parameters) {
  return infiniteQueryOptions({
    queryKey: [path, key, "pages"],
    queryFn: ({ signal, pageParam }) => get<Page<Item>>(path, { ...parameters(), cursor: pageParam }, signal),
    initialPageParam: "",
    getNextPageParam: (page) => page.next_cursor,
    select: (data) => data.pages.flatMap((page) => page.items),
    placeholderData: keepPreviousData,
  });
}

export const accessQueries = {
  projects: () => items<Project>("/projects"),
  keys: (project: string, state?: ApiKey["state"]) =>
    pages<ApiKey>(`${projectPath(project)}/keys`, { state }, () => ({ state })),
  log: (question: Question) => pages<AccessEntry>("/access-log", question, () => logParameters(question)),
};
