import { infiniteQueryOptions, keepPreviousData, queryOptions } from "@tanstack/react-query";
import { get } from "../../api/client";
import { pagedItems, type Selection, toParameters } from "../../api/queries";
import type { Reply } from "../../api/types";

export type GuardrailList = Reply<"/guardrails">;
export type GuardrailSummary = GuardrailList["items"][number];
export type Figure = GuardrailSummary["activations"];
export type Activation = Reply<"/guardrails/activations">["items"][number];

export interface ActivationQuestion extends Selection {
  name?: string;
  verdict?: string;
}

const REFRESH_MS = 10_000;
const TRAILING_REFRESH_MS = 3_000;

export const guardrailQueries = {
  list: (selection: Selection) =>
    queryOptions({
      queryKey: ["/guardrails", selection],
      queryFn: ({ signal }) => get<GuardrailList>("/guardrails", toParameters(selection), signal),
      placeholderData: keepPreviousData,
      refetchInterval: ({ state }) => (state.data?.lag_seconds ? TRAILING_REFRESH_MS : REFRESH_MS),
    }),
  /** `total` is only there to have the list loaded anew when it changes. */
  activations: (question: ActivationQuestion, total: number) =>
    infiniteQueryOptions({
      ...pagedItems<Activation>("/guardrails/activations", question, total),
      placeholderData: keepPreviousData,
    }),
};
