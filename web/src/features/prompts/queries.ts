import { keepPreviousData, queryOptions, useMutation } from "@tanstack/react-query";
import { get, getItems } from "../../api/client";
import { pagedItems } from "../../api/queries";
import { queryClient } from "../../api/queryClient";
import type { Page, Reply } from "../../api/types";
import { type TimeRange, timeBounds } from "../../lib/timeRange";
import type { Parameters } from "../../lib/url";
import type { PromptContent } from "./content";

export type Prompt = Reply<"/prompts/{name}">;
export type Label = Prompt["labels"][number];
export type VersionSummary = Reply<"/prompts/{name}/versions">["items"][number];
export type Version = VersionSummary & PromptContent & { variables: string[]; placeholders: string[] };
export type Warning = VersionSummary["warnings"][number];
export type Move = Reply<"/prompts/{name}/label-moves">["items"][number];
export type Difference = Reply<"/prompts/{name}/diff">;
export type UsedPrompt = Reply<"/prompt-usage">["items"][number];
export type VersionUsage = Reply<"/prompt-usage/versions">["versions"][number];
export type Monitoring = Reply<"/prompt-monitor">;
export type Hit = Reply<"/prompt-monitor/hits">["items"][number];

export interface HitQuestion {
  prompt?: string;
  version?: string;
  sign?: string;
}

export function promptPath(name: string, ...rest: (string | number)[]): string {
  return ["/prompts", ...[name, ...rest].map(encodeURIComponent)].join("/");
}

function one<Body>(path: string, parameters: Parameters = {}, time: TimeRange = {}) {
  return queryOptions({
    queryKey: [path, parameters, time],
    queryFn: ({ signal }) => get<Body>(path, { ...parameters, ...timeBounds(time) }, signal),
  });
}

export const promptQueries = {
  all: (archived = false) => one<Page<Prompt>>("/prompts", { archived: archived ? "true" : undefined }),
  prompt: (name: string) => one<Prompt>(promptPath(name)),
  /** By its number or by a label. */
  version: (name: string, version: string | number) => one<Version>(promptPath(name, "versions", version)),
  versions: (name: string) => pagedItems<VersionSummary>(promptPath(name, "versions")),
  difference: (name: string, from: string | number, to: string | number) =>
    one<Difference>(promptPath(name, "diff"), { from, to }),
  moves: (name: string) => pagedItems<Move>(promptPath(name, "label-moves")),
  used: (time: TimeRange) =>
    queryOptions({
      queryKey: ["/prompt-usage", time],
      queryFn: ({ signal }) => getItems<UsedPrompt>("/prompt-usage", timeBounds(time), signal),
      placeholderData: keepPreviousData,
    }),
  usage: (prompt: string, time: TimeRange) =>
    one<Reply<"/prompt-usage/versions">>("/prompt-usage/versions", { prompt }, time),
  monitoring: ({ prompt, version }: HitQuestion, time: TimeRange) =>
    one<Monitoring>("/prompt-monitor", { prompt, version }, time),
  hits: (question: HitQuestion, time: TimeRange) =>
    pagedItems<Hit>("/prompt-monitor/hits", { ...question, ...time }),
};

/** A refusal often means that someone else changed the prompt, so all is read anew after either outcome. */
export function usePromptChange<Input, Body>(change: (input: Input) => Promise<Body>) {
  return useMutation({ mutationFn: change, onSettled: () => void queryClient.invalidateQueries() });
}
