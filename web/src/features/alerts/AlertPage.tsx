import { useQuery } from "@tanstack/react-query";
import { getRouteApi, Link } from "@tanstack/react-router";
import { useMemo, useState } from "react";
import { send } from "../../api/client";
import { useChange } from "../../api/queries";
import { AreaPage } from "../../app/AreaPage";
import { moment, shortId } from "../../lib/format";
import { parseQuery } from "../../lib/url";
import { Fact, Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { Loaded } from "../../ui/states";
import { Time } from "../../ui/Time";
import { useMay } from "../people/me";
import { ConditionChart } from "./ConditionChart";
import { DeliveryList } from "./Deliveries";
import { MuteDialog } from "./Mutes";
import { Button, Labels, StateBadges } from "./marks";
import { type Alert, alertQueries } from "./queries";

const route = getRouteApi("/alerts/$id");

const RESOLUTIONS: Record<NonNullable<Alert["resolution"]>, string> = {
  cleared: "Its cause had gone",
  by_a_person: "By hand",
  incident_resolved: "With its incident",
  rule_stopped: "Its rule was paused or removed",
};

function Heading({ alert }: { alert: Alert }) {
  const [isMuting, setMuting] = useState(false);
  const mayMute = useMay("configure") && alert.state !== "resolved";
  const mayResolve = useMay("judge") && alert.can_be_resolved;
  const resolve = useChange(async () => void (await send("POST", `/alerts/${alert.id}/resolve`, undefined)));
  return (
    <header className="stack">
      <div className="row wrap">
        <StateBadges alert={alert} />
        <Labels labels={alert.labels} />
        <span className="row push">
          {mayMute && <Button onClick={() => setMuting(true)}>Mute</Button>}
          {mayResolve && (
            <Button busy={resolve.isPending} onClick={() => resolve.mutate(undefined)}>
              {alert.incident_id ? "Resolve with its incident" : "Resolve"}
            </Button>
          )}
        </span>
      </div>
      <h2 className="alert-title prose">{alert.title}</h2>
      <p className="prose">{alert.summary}</p>
      <dl className="facts">
        <Fact name={alert.fired_at ? "Fired" : "Began"}>
          <Time at={alert.fired_at ?? alert.began_at} />
        </Fact>
        <Fact name="Resolved">{alert.resolved_at && <Time at={alert.resolved_at} />}</Fact>
        <Fact name="How">{alert.resolution && RESOLUTIONS[alert.resolution]}</Fact>
        <Fact name="By">{alert.resolved_by}</Fact>
        <Fact name="Muted until">{alert.muted_until && moment(alert.muted_until)}</Fact>
        {alert.rules.map(({ id, name }) => (
          <Fact key={id} name="Rule">
            <Link to="/alerts/rules" hash={id} className="link truncate">
              {name}
            </Link>
          </Fact>
        ))}
      </dl>
      {resolve.error && <Notice tone="bad">{resolve.error.message}</Notice>}
      {isMuting && <MuteDialog alert={alert} close={() => setMuting(false)} />}
    </header>
  );
}

function Evidence({ alert }: { alert: Alert }) {
  const condition = useQuery(alertQueries.rules()).data?.find(
    ({ id }) => id === alert.rules[0]?.id,
  )?.condition;
  const { began_at, fired_at, resolved_at } = alert;
  const marks = useMemo(
    () => [
      ...(fired_at ? [{ at: fired_at, label: "Fired" }] : []),
      ...(resolved_at ? [{ at: resolved_at, label: "Resolved" }] : []),
    ],
    [fired_at, resolved_at],
  );
  const pages = alert.evidence.filter(({ url }) => !url.startsWith("/runs/"));
  const seesFilters = useMay("content");
  return (
    <Section title="Evidence">
      {condition && (seesFilters || !("filter" in condition && condition.filter)) && (
        <ConditionChart
          condition={condition}
          labels={alert.labels}
          around={[began_at, resolved_at]}
          marks={marks}
        />
      )}
      <div className="row wrap">
        {pages.map(({ label, url }) => {
          const [path, query = ""] = url.split("?");
          return (
            <Link key={label} to={path as string} search={parseQuery(query) as never} className="button">
              {label}
            </Link>
          );
        })}
      </div>
      {alert.trace_ids.length > 0 && (
        <p className="row wrap">
          <span className="muted">{alert.trace_ids.length > 1 ? "The latest runs" : "The run"}</span>
          {alert.trace_ids.map((traceId) => (
            <Link key={traceId} to="/runs/$traceId/explanation" params={{ traceId }} className="link">
              <code>{shortId(traceId)}</code>
            </Link>
          ))}
        </p>
      )}
    </Section>
  );
}

export function AlertPage() {
  const { id } = route.useParams();
  const query = useQuery(alertQueries.alert(id));
  return (
    <AreaPage area="Alert">
      <Loaded query={query}>
        {(alert) => (
          <>
            <Heading alert={alert} />
            <Evidence alert={alert} />
            <Section title="Notices">
              <DeliveryList
                question={{ alert_id: alert.id }}
                none={
                  <p className="muted">
                    None. One goes to each destination of its rules after a short wait, unless it is muted.
                  </p>
                }
              />
            </Section>
          </>
        )}
      </Loaded>
    </AreaPage>
  );
}
