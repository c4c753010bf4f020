import { useMutation, useQueryClient } from "@tanstack/react-query";
import { remove, send } from "../../api/client";
import { resource } from "../../api/queries";
import type { Reply } from "../../api/types";
import type { Chart } from "../charts/queries";

export type Dashboard = Reply<"/dashboards/{dashboard_id}">;

/** With no id, a new one. */
export interface DashboardDraft extends Partial<Pick<Dashboard, "id" | "shared" | "revision">> {
  name: string;
  charts: Chart[];
}

export const BUILT_IN = "overview";

export const dashboardsQuery = resource<Reply<"/dashboards">>("/dashboards");

/** Whether it went well or not, the list is read again: someone else may have changed it. */
function useDashboardChange<Input, Result>(mutationFn: (input: Input) => Promise<Result>) {
  const client = useQueryClient();
  return useMutation({ mutationFn, onSettled: () => client.invalidateQueries(dashboardsQuery) });
}

export function useSaving() {
  return useDashboardChange(
    async ({ id, name, charts, shared, revision }: DashboardDraft): Promise<Dashboard> => {
      const body = { name, charts, shared, revision };
      return JSON.parse(
        await (id ? send("PUT", `/dashboards/${id}`, body) : send("POST", "/dashboards", body)),
      );
    },
  );
}

export function useDeleting() {
  return useDashboardChange((id: string) => remove(`/dashboards/${id}`));
}
