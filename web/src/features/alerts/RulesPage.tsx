import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Plus } from "lucide-react";
import { useState } from "react";
import { patch, remove } from "../../api/client";
import { useChange } from "../../api/queries";
import { AreaPage } from "../../app/AreaPage";
import { count } from "../../lib/format";
import { Actions } from "../../ui/Actions";
import { Badge, Notice } from "../../ui/marks";
import { Empty, Loaded } from "../../ui/states";
import { useMay } from "../people/me";
import { KINDS } from "./conditions";
import { MuteDialog } from "./Mutes";
import { type AlertRule, alertQueries } from "./queries";

export function NewRuleLink() {
  return (
    useMay("configure", "content") && (
      <Link to="/alerts/new" className="button primary">
        <Plus /> New rule
      </Link>
    )
  );
}

export function NoRules() {
  const mayAdd = useMay("configure", "content");
  return (
    <Empty title="Nothing is watched yet">
      <p>
        A rule raises an alert here, and can tell a webhook, Slack or a mailbox.{" "}
        {mayAdd ? "Watch for:" : "A developer can add one."}
      </p>
      {mayAdd &&
        Object.entries(KINDS).map(([kind, { name }]) => (
          <Link key={kind} to="/alerts/new" search={{ kind }} className="link">
            {name}
          </Link>
        ))}
    </Empty>
  );
}

function RuleRow({ rule }: { rule: AlertRule }) {
  const { id, name, description, destinations, paused, firing, note } = rule;
  const [isMuting, setMuting] = useState(false);
  const mayChange = useMay("configure", "content");
  const path = `/alert-rules/${id}`;
  const change = useChange((next?: boolean) =>
    next === undefined ? remove(path) : patch(path, { paused: next }),
  );
  return (
    <article id={id} className="card-row stack alert-row" aria-label={name}>
      <div className="row">
        <strong className="truncate">{name}</strong>
        {paused && <Badge tone="warn">Paused</Badge>}
        {firing > 0 && <Badge tone="bad">{count(firing)} firing</Badge>}
        {mayChange && (
          <span className="row push">
            <Link to="/alerts/rules/$id" params={{ id }} className="button">
              Edit
            </Link>
            <Actions
              of={name}
              actions={{
                Mute: !paused && (() => setMuting(true)),
                [paused ? "Resume" : "Pause"]: () => change.mutate(!paused),
                Remove: () =>
                  confirm("Remove this rule? Its alerts are resolved.") && change.mutate(undefined),
              }}
            />
          </span>
        )}
      </div>
      <p className="muted prose">{description}</p>
      <p className="faint small prose">
        {destinations.length ? `Tells ${destinations.join(", ")}.` : "Shows only on this page."}{" "}
        {!paused && note}
      </p>
      {change.error && <Notice tone="bad">{change.error.message}</Notice>}
      {isMuting && <MuteDialog ruleId={id} close={() => setMuting(false)} />}
    </article>
  );
}

export function RulesPage() {
  const query = useQuery(alertQueries.rules());
  return (
    <AreaPage area="Alerts">
      <Loaded query={query}>
        {(rules) =>
          rules.length ? (
            <div className="stack">
              <div className="row">
                <span className="push">
                  <NewRuleLink />
                </span>
              </div>
              <div className="card">
                {rules.map((rule) => (
                  <RuleRow key={rule.id} rule={rule} />
                ))}
              </div>
            </div>
          ) : (
            <NoRules />
          )
        }
      </Loaded>
    </AreaPage>
  );
}
