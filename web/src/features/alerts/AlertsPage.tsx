import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { getRouteApi, Link } from "@tanstack/react-router";
import { AreaPage } from "../../app/AreaPage";
import { count, plural } from "../../lib/format";
import { useRowKeys } from "../../lib/keys";
import { NextPage } from "../../ui/paging";
import { Segmented } from "../../ui/Segmented";
import { Empty, Loaded } from "../../ui/states";
import { Time } from "../../ui/Time";
import { FailingDestinations, StateBadges } from "./marks";
import { type Alert, alertQueries } from "./queries";
import { NewRuleLink, NoRules } from "./RulesPage";

const route = getRouteApi("/alerts");

function AlertRow({ alert }: { alert: Alert }) {
  const { id, title, summary, rules, told, state } = alert;
  const whoKnows = told.length ? `told ${told.join(", ")}` : state === "firing" && "nobody has been told";
  return (
    <Link to="/alerts/$id" params={{ id }} className="card-row stack alert-row" data-stop>
      <span className="row">
        <StateBadges alert={alert} />
        <strong className="truncate">{title}</strong>
        <span className="push faint small">
          <Time at={alert.resolved_at ?? alert.fired_at ?? alert.began_at} />
        </span>
      </span>
      <span className="muted prose">{summary}</span>
      <span className="faint small truncate">
        {[...rules.map(({ name }) => name), whoKnows].filter(Boolean).join(" · ")}
      </span>
    </Link>
  );
}

function NoAlerts({ isPast }: { isPast: boolean }) {
  const rules = useQuery(alertQueries.rules()).data;
  if (!rules) return null;
  if (!rules.length && !isPast) return <NoRules />;
  return (
    <Empty title={isPast ? "No alert has been resolved" : "Nothing is firing"}>
      <Link to="/alerts/rules" className="link">
        {plural(rules.filter(({ paused }) => !paused).length, "rule")} on watch
      </Link>
    </Empty>
  );
}

function Alerts() {
  const isPast = route.useSearch().state === "resolved";
  const navigate = route.useNavigate();
  const query = useInfiniteQuery(alertQueries.list(isPast));
  useRowKeys();
  return (
    <Loaded query={query}>
      {({ pages }) => {
        const alerts = pages.flatMap((page) => page.items);
        return (
          <div className="stack">
            <div className="row">
              <Segmented
                label="State"
                options={[
                  { value: "firing", label: `Firing ${count(pages[0]?.firing ?? 0)}` },
                  { value: "resolved", label: "Past" },
                ]}
                value={isPast ? "resolved" : "firing"}
                onChoose={(state) =>
                  navigate({ search: { state: state === "resolved" ? state : undefined } })
                }
              />
              <span className="push">
                <NewRuleLink />
              </span>
            </div>
            <FailingDestinations names={pages[0]?.failing_destinations ?? []} />
            {alerts.length ? (
              <section className="card" aria-label="Alerts" aria-busy={query.isPlaceholderData}>
                {alerts.map((alert) => (
                  <AlertRow key={alert.id} alert={alert} />
                ))}
              </section>
            ) : (
              <NoAlerts isPast={isPast} />
            )}
            <NextPage query={query} />
          </div>
        );
      }}
    </Loaded>
  );
}

export function AlertsPage() {
  return (
    <AreaPage area="Alerts">
      <Alerts />
    </AreaPage>
  );
}
