import { infiniteQueryOptions, keepPreviousData, queryOptions, useMutation } from "@tanstack/react-query";
import { get, getItems, send } from "../../api/client";
import { queryClient } from "../../api/queryClient";
import type { Page, Reply } from "../../api/types";
import { parseExact } from "../../lib/json";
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

function pages<Item>(path: string, parameters: Parameters = {}, time: TimeRange = {}) {
  return infiniteQueryOptions({
    queryKey: [path, "pages", parameters, time],
    queryFn: ({ signal, pageParam }) =>
      get<Page<Item>>(path, { ...parameters, ...timeBounds(time), cursor: pageParam }, signal),
    initialPageParam: "",
    getNextPageParam: (page) => page.next_cursor,
    select: (data) => data.pages.flatMap((page) => page.items),
  });
}

export const promptQueries = {
  all: (archived = false) => one<Page<Prompt>>("/prompts", { archived: archived ? "true" : undefined }),
  prompt: (name: string) => one<Prompt>(promptPath(name)),
  /** By its number or by a label. */
  version: (name: string, version: string | number) => one<Version>(promptPath(name, "versions", version)),
  versions: (name: string) => pages<VersionSummary>(promptPath(name, "versions")),
  difference: (name: string, from: string | number, to: string | number) =>
    one<Difference>(promptPath(name, "diff"), { from, to }),
  moves: (name: string) => pages<Move>(promptPath(name, "label-moves")),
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
  hits: (question: HitQuestion, time: TimeRange) => pages<Hit>("/prompt-monitor/hits", { ...question }, time),
};

export async function ask<Body>(method: string, path: string, body?: unknown): Promise<Body> {
  return parseExact((await send(method, path, body)) || "null") as Body;
}

/** A refusal often means that someone else changed the prompt, so all is read anew after either outcome. */
export function usePromptChange<Input, Body>(change: (input: Input) => Promise<Body>) {
  return useMutation({ mutationFn: change, onSettled: () => void queryClient.invalidateQueries() });
}
