import { useInfiniteQuery } from "@tanstack/react-query";
import { getRouteApi, Link } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { send } from "../../api/client";
import { useChange } from "../../api/queries";
import { AreaPage } from "../../app/AreaPage";
import { label, moment, plural } from "../../lib/format";
import { Badge, Notice, type Tone } from "../../ui/marks";
import { NextPage } from "../../ui/paging";
import { Segmented } from "../../ui/Segmented";
import { Empty, Loaded } from "../../ui/states";
import { Time } from "../../ui/Time";
import { useMay } from "../people/me";
import { Button } from "./marks";
import { alertQueries, type Delivery } from "./queries";

const route = getRouteApi("/alerts/deliveries");

const TONES: Record<Delivery["state"], Tone> = { waiting: "warn", delivered: "good", failed: "bad" };
const STATES = ["all", "waiting", "failed"].map((value) => ({ value, label: label(value) }));

function DeliveryRow({ delivery }: { delivery: Delivery }) {
  const { id, state, subject, destination, attempts, error, next_attempt_at: next } = delivery;
  const [alertId] = delivery.alert_ids;
  const mayRetry = useMay("configure") && state !== "delivered" && Boolean(error);
  const retry = useChange(async () => void (await send("POST", `/alert-deliveries/${id}/retry`, undefined)));
  const facts = [
    `To ${destination}`,
    attempts > 1 && plural(attempts, "attempt"),
    next && `next at ${moment(next)}`,
  ];
  return (
    <li className="card-row stack alert-row">
      <div className="row">
        <Badge tone={TONES[state]}>{label(state)}</Badge>
        {alertId ? (
          <Link to="/alerts/$id" params={{ id: alertId }} className="link truncate">
            {subject}
          </Link>
        ) : (
          <span className="truncate">{subject}</span>
        )}
        <span className="push faint small">
          <Time at={delivery.queued_at} />
        </span>
      </div>
      <div className="row">
        <span className="faint small">{facts.filter(Boolean).join(" · ")}</span>
        <span className="bad small prose grow">{error}</span>
        {mayRetry && (
          <Button busy={retry.isPending} onClick={() => retry.mutate(undefined)}>
            {state === "waiting" ? "Try now" : "Send again"}
          </Button>
        )}
      </div>
      {retry.error && <Notice tone="bad">{retry.error.message}</Notice>}
    </li>
  );
}

export function DeliveryList({
  question,
  none,
}: {
  question: { state?: string; alert_id?: string };
  none: ReactNode;
}) {
  const query = useInfiniteQuery(alertQueries.deliveries(question));
  return (
    <Loaded query={query}>
      {({ pages }) =>
        pages[0]?.items.length ? (
          <>
            <ul className="card" aria-label="Deliveries">
              {pages.flatMap(({ items }) => items.map((one) => <DeliveryRow key={one.id} delivery={one} />))}
            </ul>
            <NextPage query={query} />
          </>
        ) : (
          none
        )
      }
    </Loaded>
  );
}

export function DeliveriesPage() {
  const { state } = route.useSearch();
  const navigate = route.useNavigate();
  return (
    <AreaPage area="Alerts">
      <div className="stack">
        <div className="row">
          <Segmented
            label="State"
            options={STATES}
            value={state ?? "all"}
            onChoose={(next) => navigate({ search: { state: next === "all" ? undefined : next } })}
          />
        </div>
        <DeliveryList
          question={{ state }}
          none={
            <Empty
              title={
                state ? `No notice ${state === "failed" ? "has" : "is"} ${state}` : "No notice has been sent"
              }
            >
              <p>
                Give a rule a destination, and each notice of the last 30 days shows here with how it went.
              </p>
            </Empty>
          }
        />
      </div>
    </AreaPage>
  );
}
