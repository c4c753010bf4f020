import { keepPreviousData, queryOptions } from "@tanstack/react-query";
import { get } from "../../api/client";
import { type Selection, toParameters } from "../../api/queries";
import type { Reply } from "../../api/types";

export type Checkup = Reply<"/doctor">;
export type WorkflowCheckup = Checkup["workflows"][number];
export type Answer = WorkflowCheckup["answers"][number];
export type Mend = WorkflowCheckup["mends"][number];

export const isOpen = ({ state }: Answer) => state === "unanswered" || state === "partly";

/** It reads hundreds of runs, so it is asked again only on request. */
export const checkupQuery = (selection: Selection) =>
  queryOptions({
    queryKey: ["/doctor", selection],
    queryFn: ({ signal }) => get<Checkup>("/doctor", toParameters(selection), signal),
    placeholderData: keepPreviousData,
    refetchOnWindowFocus: false,
  });
