import { queryOptions } from "@tanstack/react-query";
import { pagedItems, resource, tracePath } from "../../api/queries";
import type { Reply } from "../../api/types";
import { evaluatorPath } from "../scores/queries";

export type Queue = Reply<"/evaluators/{name}/queue">;
export type QueuedRun = Queue["runs"][number];
export type Report = Reply<"/evaluators/{name}/calibration">;
export type Version = Report["versions"][number];
export type Agreement = Version["agreement"];
export type LabelledRun = Reply<"/evaluators/{name}/calibration/runs">["items"][number];
export type JudgeAnswer = NonNullable<LabelledRun["judge"]>;
export type Trajectory = Reply<"/traces/{trace_id}/trajectory">;
export type Take = "new" | "second_look" | "skipped";

export interface GivenLabel {
  label: LabelledRun["labels"][number];
  judge: JudgeAnswer | null;
}

export type RunChoice = { show?: string; people?: string; judge?: string };

const PROGRESS_MS = 1_000;

export const calibrationQueries = {
  queue: (name: string, labeller: string, take: Take) =>
    queryOptions({
      ...resource<Queue>(`${evaluatorPath(name)}/queue`, { labeller, take }),
      staleTime: 0,
      gcTime: 0,
    }),
  trajectory: (traceId: string) => resource<Trajectory>(`${tracePath(traceId)}/trajectory`),
  report: (name: string) =>
    queryOptions({
      ...resource<Report>(`${evaluatorPath(name)}/calibration`),
      staleTime: 0,
      refetchInterval: ({ state }) =>
        state.data?.versions.some(({ waiting }) => waiting) ? PROGRESS_MS : false,
    }),
  runs: (name: string, { version, matrix, unscored, tied }: Version, choice: RunChoice) =>
    pagedItems<LabelledRun>(
      `${evaluatorPath(name)}/calibration/runs`,
      { ...choice, version },
      matrix,
      unscored,
      tied,
    ),
};
