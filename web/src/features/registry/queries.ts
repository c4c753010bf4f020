import { queryOptions } from "@tanstack/react-query";
import { get, put } from "../../api/client";
import type { Reply } from "../../api/types";

export type AgentSummary = Reply<"/agents">["items"][number];
export type Agent = Reply<"/agent">;
export type Release = Agent["releases"][number];
export type Part = Agent["parts"][number];
export type ReleaseComparison = Reply<"/agent/comparison">;

const REFRESH_MS = 15_000;

/** An address cannot tell an empty release from one that is left out. */
export function releaseName(release: string): string {
  return release || "(none)";
}

export function keyOf({ type, name }: { type: string; name: string }): string {
  return `${type}.${name}`;
}

export const agentsQuery = queryOptions({
  queryKey: ["/agents"],
  queryFn: ({ signal }) => get<Reply<"/agents">>("/agents", {}, signal),
  refetchInterval: REFRESH_MS,
});

export function agentQuery(name: string, release: string | undefined) {
  return queryOptions({
    queryKey: ["/agent", name, release],
    queryFn: ({ signal }) => get<Agent>("/agent", { name, release }, signal),
    placeholderData: (earlier, query) => (query?.queryKey[1] === name ? earlier : undefined),
    refetchInterval: ({ state }) => (state.data?.lag_seconds ? REFRESH_MS : false),
  });
}

export function textQuery(agent: Agent, part: Part, digest: string | undefined) {
  const asked = { name: agent.name, release: releaseName(agent.release), part: keyOf(part), digest };
  return queryOptions({
    queryKey: ["/agent/text", asked],
    queryFn: ({ signal }) => get<Reply<"/agent/text">>("/agent/text", asked, signal),
  });
}

export function comparisonQuery(name: string, from: string | undefined, to: string | undefined) {
  return queryOptions({
    queryKey: ["/agent/comparison", name, from, to],
    queryFn: ({ signal }) => get<ReleaseComparison>("/agent/comparison", { name, from, to }, signal),
  });
}

export function setOwner(agent: string, part: string | null) {
  return (owner: string) => put("/agent/owner", { agent, part, owner: owner || null });
}
