import { Text } from "../../ui/Text";
import { Readable, Row } from "../kinds/Fields";
import type { EvaluatorType, Spec } from "./queries";
import { fieldTitle } from "./specs";

export function Definition({ spec, type }: { spec: Spec; type?: EvaluatorType }) {
  const { type: _, rubric, ...settings } = spec;
  return (
    <div className="card-row stack">
      {typeof rubric === "string" ? <Text text={rubric} /> : <p className="muted">{type?.summary}</p>}
      <dl className="fields">
        {Object.entries(settings).map(([name, value]) => (
          <Row key={name} name={fieldTitle(name)}>
            <Readable value={typeof value === "boolean" ? (value ? "Yes" : "No") : value} />
          </Row>
        ))}
      </dl>
    </div>
  );
}
