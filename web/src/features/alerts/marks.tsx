import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { count, moment } from "../../lib/format";
import { Badge, Notice } from "../../ui/marks";
import { useMe } from "../people/me";
import { type Alert, alertQueries } from "./queries";
import "./alerts.css";

export function StateBadges({ alert: { state, is_clearing, muted_until } }: { alert: Alert }) {
  return (
    <>
      {state === "resolved" && <Badge>Resolved</Badge>}
      {state === "pending" && (
        <Badge tone="warn" title="It fires if it holds for as long as its rule asks">
          Pending
        </Badge>
      )}
      {state === "firing" && !is_clearing && <Badge tone="bad">Firing</Badge>}
      {is_clearing && (
        <Badge tone="warn" title="Its cause has gone. It resolves if that stays so">
          Clearing
        </Badge>
      )}
      {muted_until && (
        <Badge tone="open" title={`Until ${moment(muted_until)}`}>
          Muted
        </Badge>
      )}
    </>
  );
}

export function Labels({ labels }: { labels: Record<string, string> }) {
  return Object.entries(labels).map(([name, value]) => (
    <code key={name} className="alert-label truncate">{`${name} = ${value}`}</code>
  ));
}

export function FailingDestinations({ names }: { names: string[] }) {
  if (!names.length) return null;
  return (
    <Notice tone="bad">
      The last notice of an alert to {names.join(", ")} was not delivered.{" "}
      <Link to="/alerts/deliveries" className="link">
        See the deliveries
      </Link>
    </Notice>
  );
}

/** For the sidebar. */
export function FiringCount() {
  const enabled = !useMe().tenant;
  const { data } = useQuery({ ...alertQueries.tally(), enabled, staleTime: 30_000, refetchInterval: 30_000 });
  if (data?.firing)
    return (
      <span className="nav-name push" aria-hidden>
        <Badge tone="bad">{count(data.firing)}</Badge>
      </span>
    );
  return (
    Boolean(data?.failing_destinations.length) && (
      <span className="dot" data-tone="warn" role="img" aria-label="A destination is failing" />
    )
  );
}

export function Button({
  onClick,
  busy,
  children,
}: {
  onClick: () => void;
  busy?: boolean;
  children: string;
}) {
  return (
    <button type="button" className="button" disabled={busy} onClick={onClick}>
      {children}
    </button>
  );
}

/** For the status page. */
export function DestinationsNotice() {
  const { rights, tenant } = useMe();
  const enabled = rights.includes("evidence") && !tenant;
  const { data } = useQuery({ ...alertQueries.tally(), enabled, refetchInterval: 30_000 });
  return <FailingDestinations names={data?.failing_destinations ?? []} />;
}
