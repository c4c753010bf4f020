import { useQuery } from "@tanstack/react-query";
import { queries } from "../../api/queries";
import { Gradually } from "../../ui/paging";
import { ActionCard } from "../actions/ActionCard";
import { type Action, STATE_TONES } from "../actions/words";
import { useRun } from "../run/useRun";

/** The id of its card on the page. */
export const WORST_ACTION = "final-state";

const OPEN_AT_FIRST = 2;
const PENDING_REFRESH_MS = 10_000;
const URGENCY = ["bad", "warn", "good"] as const;

/** In the order in which they happened. The worst are open. */
export function Actions({ actions }: { actions: Action[] }) {
  const { traceId, baseline } = useRun();
  const isPending = actions.some(({ final_state }) => final_state === "pending");
  useQuery({
    ...queries.explanation(traceId, baseline),
    enabled: isPending,
    refetchInterval: PENDING_REFRESH_MS,
  });
  const [worst = []] = URGENCY.map((tone) =>
    actions.filter(({ final_state }) => STATE_TONES[final_state] === tone),
  ).filter(({ length }) => length);
  const open = worst.slice(0, OPEN_AT_FIRST);
  return (
    <Gradually items={actions} reach={open[0] && actions.indexOf(open[0])}>
      {(action) => (
        <ActionCard
          key={action.id}
          anchor={action === open[0] ? WORST_ACTION : undefined}
          action={action}
          startsOpen={open.includes(action)}
        />
      )}
    </Gradually>
  );
}
