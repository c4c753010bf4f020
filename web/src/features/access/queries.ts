import { keepPreviousData } from "@tanstack/react-query";
import { items, pagedItems } from "../../api/queries";
import type { Reply } from "../../api/types";
import type { TimeRange } from "../../lib/timeRange";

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

function steadyList<Item>(path: string, question: object) {
  return { ...pagedItems<Item>(path, question), placeholderData: keepPreviousData };
}

export const accessQueries = {
  projects: () => items<Project>("/projects"),
  keys: (project: string, state?: ApiKey["state"]) =>
    steadyList<ApiKey>(`${projectPath(project)}/keys`, { state }),
  log: (question: Question) => steadyList<AccessEntry>("/access-log", question),
};
