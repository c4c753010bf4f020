import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { post, remove } from "../../api/client";
import { useChange } from "../../api/queries";
import { AreaPage } from "../../app/AreaPage";
import { moment } from "../../lib/format";
import { DurationField } from "../../ui/DurationField";
import { Choice, TextField } from "../../ui/fields";
import { Modal } from "../../ui/Modal";
import { Notice } from "../../ui/marks";
import { Empty, Loaded } from "../../ui/states";
import { useMay } from "../people/me";
import { Button, Labels } from "./marks";
import { type Alert, alertQueries, type Mute } from "./queries";

const LABELS = ["workflow", "tool", "incident", "release", "model", "tenant", "user", "evaluator"];

export function MuteDialog({ alert, ruleId, close }: { alert?: Alert; ruleId?: string; close: () => void }) {
  const rules = useQuery(alertQueries.rules()).data ?? [];
  // An incident's alert may belong to several rules, and its id picks it out under all of them.
  const [rule, setRule] = useState(ruleId ?? (alert?.incident_id ? "" : (alert?.rules[0]?.id ?? "")));
  const [labels, setLabels] = useState(alert?.labels ?? {});
  const [[name, value], setPair] = useState(["workflow", ""]);
  const [seconds, setSeconds] = useState(7200);
  const [reason, setReason] = useState("");
  const chosen = { ...labels, ...(value.trim() && { [name]: value.trim() }) };
  const mute = useChange(async () => {
    const until = new Date(Date.now() + seconds * 1000).toISOString();
    await post("/alert-mutes", { until, rule_id: rule || null, labels: chosen, reason });
  });
  return (
    <Modal
      title="Mute alerts"
      verb={rule || Object.keys(chosen).length ? "Mute" : "Mute every alert"}
      isReady={seconds > 0 && !mute.isPending}
      error={mute.error}
      submit={() => mute.mutate(undefined, { onSuccess: close })}
      close={close}
    >
      <p className="muted">They still show here. What still fires when the mute ends is told then.</p>
      <div className="alert-fields">
        <DurationField label="For" seconds={seconds} onChange={setSeconds} />
        <Choice
          label="Of the rule"
          value={rule}
          options={[["", "Any rule"], ...rules.map(({ id, name }): [string, string] => [id, name])]}
          onChange={setRule}
        />
        {alert ? (
          Object.entries(alert.labels).map(([label, text]) => (
            <label key={label} className="row whole">
              <input
                type="checkbox"
                checked={label in labels}
                onChange={({ target }) => {
                  const { [label]: _, ...others } = labels;
                  setLabels(target.checked ? { ...others, [label]: text } : others);
                }}
              />
              Only with <Labels labels={{ [label]: text }} />
            </label>
          ))
        ) : (
          <>
            <Choice
              label="With the label"
              value={name}
              options={LABELS.map((one) => [one, one])}
              onChange={(next) => setPair([next, value])}
            />
            <TextField
              label="Of the value"
              placeholder="Any"
              value={value}
              onChange={(next) => setPair([name, next])}
            />
          </>
        )}
        <div className="whole">
          <TextField label="Reason" maxLength={500} value={reason} onChange={setReason} />
        </div>
      </div>
    </Modal>
  );
}

function MuteRow({ mute: { id, rule, labels, reason, until, created_by } }: { mute: Mute }) {
  const end = useChange(() => remove(`/alert-mutes/${id}`));
  const mayEnd = useMay("configure");
  return (
    <li className="card-row stack alert-row">
      <div className="row wrap">
        <strong className="truncate">{rule?.name ?? "Every rule"}</strong>
        <Labels labels={labels} />
        <span className="push">
          {mayEnd && (
            <Button busy={end.isPending} onClick={() => end.mutate(undefined)}>
              End now
            </Button>
          )}
        </span>
      </div>
      <span className="muted prose">
        {[`Until ${moment(until)}`, created_by, reason].filter(Boolean).join(" · ")}
      </span>
      {end.error && <Notice tone="bad">{end.error.message}</Notice>}
    </li>
  );
}

export function MutesPage() {
  const query = useQuery(alertQueries.mutes());
  const [isAdding, setAdding] = useState(false);
  const add = useMay("configure") && <Button onClick={() => setAdding(true)}>Mute alerts</Button>;
  return (
    <AreaPage area="Alerts">
      <Loaded query={query}>
        {(mutes) =>
          mutes.length ? (
            <div className="stack">
              <div className="row">
                <span className="push">{add}</span>
              </div>
              <ul className="card" aria-label="Mutes">
                {mutes.map((mute) => (
                  <MuteRow key={mute.id} mute={mute} />
                ))}
              </ul>
            </div>
          ) : (
            <Empty title="Nothing is muted">
              <p>A mute holds back the notices of a rule, or of alerts with a label, until a time.</p>
              {add}
            </Empty>
          )
        }
      </Loaded>
      {isAdding && <MuteDialog close={() => setAdding(false)} />}
    </AreaPage>
  );
}
