import { infiniteQueryOptions } from "@tanstack/react-query";
import { post } from "../../api/client";
import { resource, type Selection, toParameters } from "../../api/queries";
import type { components } from "../../api/schema";
import type { Reply } from "../../api/types";
import type { Parameters } from "../../lib/url";
import type { Spec } from "../scores/queries";

type Schemas = components["schemas"];

export type GuardrailTypes = Reply<"/guardrail-types">;
export type GuardrailType = GuardrailTypes["items"][number];
export type PastRun = Schemas["PastRun"];
export type TrialFinding = Schemas["TrialFinding"];

export interface TriedRun {
  run: PastRun;
  result: Required<Schemas["Tried"]>;
}

export interface TrialPage {
  guardrail: Schemas["TriedGuardrail"];
  items: TriedRun[];
  next_cursor: string | null;
}

export const trialQueries = {
  types: () => resource<GuardrailTypes>("/guardrail-types"),
  trial: (guardrail: Spec, selection: Selection) =>
    infiniteQueryOptions({
      queryKey: ["/guardrail-trials", guardrail, selection],
      queryFn: ({ signal, pageParam }) =>
        post<TrialPage>("/guardrail-trials", { guardrail, ...pageParam }, signal),
      initialPageParam: toParameters(selection),
      getNextPageParam: ({ next_cursor }, _, asked): Parameters | null =>
        next_cursor ? { ...asked, cursor: next_cursor } : null,
      // Going through the runs again is for the reader to ask for.
      staleTime: Number.POSITIVE_INFINITY,
    }),
};
