import { Link } from "@tanstack/react-router";
import { useState } from "react";
import { patch } from "../../api/client";
import { useChange } from "../../api/queries";
import { label } from "../../lib/format";
import { Section } from "../../ui/layout";
import { Badge, Notice } from "../../ui/marks";
import { Time } from "../../ui/Time";
import { Diff } from "../kinds/Diff";
import { useMay } from "../people/me";
import { Withheld } from "../span/Withheld";
import { Definition } from "./Definition";
import { type Evaluator, type EvaluatorType, evaluatorPath } from "./queries";
import { TryOnRun } from "./TryOnRun";

export function typeTitle(type: string, types: EvaluatorType[]): string {
  return type === "judge" ? "Model judge" : (types.find((one) => one.type === type)?.title ?? label(type));
}

function Changes({ chosen, versions }: { chosen: Evaluator; versions: Evaluator[] }) {
  const others = versions.filter((one) => one !== chosen);
  const [version, setVersion] = useState(chosen.version - 1 || 2);
  const other = others.find((one) => one.version === version);
  if (!other || !chosen.spec) return null;
  const [before, after] = other.version < chosen.version ? [other, chosen] : [chosen, other];
  return (
    <Section title={`From version ${before.version} to ${after.version}`}>
      <div className="card card-row stack">
        {others.length > 1 && (
          <label className="row muted">
            Compare with
            <select className="field" value={version} onChange={(e) => setVersion(Number(e.target.value))}>
              {others.map((one) => (
                <option key={one.version} value={one.version}>
                  Version {one.version}
                </option>
              ))}
            </select>
          </label>
        )}
        <Diff before={before.spec} after={after.spec} same="The two are the same." />
      </div>
    </Section>
  );
}

interface Props {
  chosen: Evaluator;
  versions: Evaluator[];
  types: EvaluatorType[];
}

export function EvaluatorView({ chosen, versions, types }: Props) {
  const { name, spec, archived, type } = chosen;
  const mayChange = useMay("configure", "content");
  const archive = useChange<void>(() => patch(evaluatorPath(name), { archived: !archived }));
  const version = String(chosen.version);
  return (
    <>
      <div className="stack">
        <div className="row wrap">
          <h2 className="truncate">{name}</h2>
          <Badge>{typeTitle(type, types)}</Badge>
          <Badge tone={chosen.version === chosen.latest_version ? "accent" : "warn"}>
            Version {version} of {chosen.latest_version}
          </Badge>
          {archived && <Badge tone="warn">Archived</Badge>}
          {mayChange && (
            <div className="row push">
              <Link to="/evaluation/evaluators" search={{ name, version, view: "edit" }} className="button">
                Edit
              </Link>
              <button type="button" className="button" onClick={() => archive.mutate()}>
                {archived ? "Restore" : "Archive"}
              </button>
              {!archived && (
                <Link to="/evaluation/rules" search={{ evaluator: name }} className="button primary">
                  Run it by a rule
                </Link>
              )}
            </div>
          )}
        </div>
        {archive.error && <Notice tone="bad">{archive.error.message}</Notice>}
        {chosen.description && <p className="muted prose">{chosen.description}</p>}
        {spec ? (
          <div className="card">
            <Definition spec={spec} type={types.find((one) => one.type === type)} />
            <TryOnRun key={version} spec={() => spec} />
          </div>
        ) : (
          <Withheld />
        )}
        <div className="row wrap choices">
          <Link to="/evaluation" search={{ evaluator: name, by: "version" }} className="link">
            Its scores
          </Link>
          {type === "judge" && (
            <>
              <Link to="/evaluation/queue" search={{ evaluator: name }} className="link">
                Label its runs
              </Link>
              <Link to="/evaluation/calibration" search={{ evaluator: name }} className="link">
                How well it agrees with people
              </Link>
            </>
          )}
        </div>
      </div>
      <Changes key={version} chosen={chosen} versions={versions} />
      <Section title="Versions">
        <ul className="card" aria-label="Versions">
          {versions.map((one) => (
            <li key={one.version} className="card-row row">
              {one === chosen ? (
                <strong>Version {one.version}</strong>
              ) : (
                <Link
                  to="/evaluation/evaluators"
                  search={{ name, version: String(one.version) }}
                  className="link"
                >
                  Version {one.version}
                </Link>
              )}
              <span className="faint push">
                <Time at={one.created_at} />
              </span>
            </li>
          ))}
        </ul>
      </Section>
    </>
  );
}
