import { Plus, Trash2 } from "lucide-react";
import { FilterInput } from "../filter/FilterInput";

export interface RuleDraft {
  key: number;
  name: string;
  filter: string;
  percent: string;
}

interface RowProps {
  rule: RuleDraft;
  onChange: (change: Partial<RuleDraft>) => void;
  onRemove: () => void;
}

function RuleRow({ rule, onChange, onRemove }: RowProps) {
  const setFilter = (filter: string) => filter !== rule.filter && onChange({ filter });
  return (
    <div className="sampling-rule">
      <input
        className="field"
        aria-label="Rule's name"
        placeholder="Name"
        required
        maxLength={100}
        value={rule.name}
        onChange={({ target }) => onChange({ name: target.value })}
      />
      <FilterInput
        label="Rule's filter"
        example="For example: tenant = acme or cost > 0.5"
        filter={rule.filter}
        appliesOnBlur
        onApply={setFilter}
      />
      <input
        className="field"
        type="number"
        aria-label="Percent that the rule keeps"
        required
        min={0}
        max={100}
        step="any"
        value={rule.percent}
        onChange={({ target }) => onChange({ percent: target.value })}
      />
      <span className="faint">%</span>
      <button type="button" className="button" aria-label={`Remove the rule ${rule.name}`} onClick={onRemove}>
        <Trash2 />
      </button>
    </div>
  );
}

export function RuleRows({
  rules,
  onChange,
}: {
  rules: RuleDraft[];
  onChange: (rules: RuleDraft[]) => void;
}) {
  const key = Math.max(0, ...rules.map((rule) => rule.key)) + 1;
  return (
    <div className="card-row stack">
      <div className="sampling-setting">
        <strong>Rules</strong>
        <span className="muted">
          Another rate for the ordinary tasks that a filter chooses. Of several rules, the highest rate
          counts.
        </span>
        <button
          type="button"
          className="button"
          onClick={() => onChange([...rules, { key, name: "", filter: "", percent: "100" }])}
        >
          <Plus /> Add a rule
        </button>
      </div>
      {rules.map((rule) => (
        <RuleRow
          key={rule.key}
          rule={rule}
          onChange={(change) => onChange(rules.map((one) => (one === rule ? { ...one, ...change } : one)))}
          onRemove={() => onChange(rules.filter((one) => one !== rule))}
        />
      ))}
    </div>
  );
}
