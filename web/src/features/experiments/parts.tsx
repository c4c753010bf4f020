import { useInfiniteQuery } from "@tanstack/react-query";
import { ChevronDown, ChevronRight, Search } from "lucide-react";
import type { ReactNode } from "react";
import { count, moment } from "../../lib/format";
import { Badge, type Tone } from "../../ui/marks";
import { Segmented } from "../../ui/Segmented";
import { type CaseResult, type CriterionTotals, type Experiment, experimentsQuery } from "./queries";
import "./experiments.css";

export const OUTCOMES = {
  fail: { label: "Failed", tone: "bad" },
  unscored: { label: "Could not score", tone: "warn" },
  pass: { label: "Passed", tone: "good" },
  scored: { label: "Scored", tone: "neutral" },
} as const;

export function OutcomeBadge({ outcome }: { outcome: keyof typeof OUTCOMES }) {
  return <Badge tone={OUTCOMES[outcome].tone}>{OUTCOMES[outcome].label}</Badge>;
}

export function repeatsOf({ passed, failed, unscored }: CaseResult): string {
  const runs = passed + failed + unscored;
  return runs > 1 ? `${passed} of ${runs} runs passed` : "";
}

export function datasetOf({ setup }: Experiment): string {
  return setup.dataset_version === null
    ? setup.dataset
    : `${setup.dataset}, version ${setup.dataset_version}`;
}

export function criterionSummary(totals: CriterionTotals | null): string {
  if (!totals) return "–";
  const { passed, failed, unscored, mean } = totals;
  const onlyRepeatsTheShare = passed + failed > 0 && mean === passed / (passed + failed);
  return [
    passed + failed > 0 && `${count(passed)} of ${count(passed + failed)} passed`,
    mean !== null && !onlyRepeatsTheShare && `mean ${Number(mean.toPrecision(3))}`,
    unscored > 0 && `${count(unscored)} could not be scored`,
  ]
    .filter(Boolean)
    .join(" · ");
}

export function Totals({ experiment: { totals, setup } }: { experiment: Experiment }) {
  return (
    <>
      <span className="number">
        {count(totals.passed)} of {count(setup.cases)} passed
      </span>
      {totals.failed > 0 && <Badge tone="bad">{count(totals.failed)} failed</Badge>}
      {totals.unscored > 0 && <Badge tone="warn">{count(totals.unscored)} not scored</Badge>}
    </>
  );
}

type PickerProps = { label: string; beside: Experiment; value?: Experiment; onChoose: (id: string) => void };

/** Another experiment, with those on the same dataset first. */
export function Picker({ label, beside, value, onChoose }: PickerProps) {
  const alike = useInfiniteQuery(experimentsQuery(beside.setup.dataset)).data ?? [];
  const recent = useInfiniteQuery(experimentsQuery(undefined)).data ?? [];
  const others = new Map([...alike, ...recent, ...(value ? [value] : [])].map((one) => [one.id, one]));
  if (value?.id !== beside.id) others.delete(beside.id);
  if (!others.size) return null;
  return (
    <select
      className="field experiment-picker"
      aria-label={label}
      value={value?.id ?? ""}
      onChange={(event) => onChoose(event.target.value)}
    >
      {!value && <option value="">{label}…</option>}
      {[...others.values()].map(({ id, setup, created_at }) => (
        <option key={id} value={id}>
          {setup.name} ({moment(created_at)})
        </option>
      ))}
    </select>
  );
}

interface FilterProps {
  groups: { value: string; label: string; tone: Tone; cases: number }[];
  group: string | undefined;
  sought: string | undefined;
  onChange: (change: { show?: string; q?: string }) => void;
}

export function CaseFilter({ groups, group, sought, onChange }: FilterProps) {
  const all = { value: "", label: `All ${count(groups.reduce((sum, { cases }) => sum + cases, 0))}` };
  const options = groups
    .filter(({ value, cases }) => cases > 0 || value === group)
    .map(({ value, label, tone, cases }) => ({ value, tone, label: `${label} ${count(cases)}` }));
  return (
    <div className="row wrap experiment-filter">
      <Segmented
        label="Cases shown"
        options={[all, ...options]}
        value={group ?? ""}
        onChoose={(show) => onChange({ show: show || undefined })}
      />
      <label className="field push">
        <Search />
        <input
          type="search"
          aria-label="Find a case"
          placeholder="Find by id or reason"
          defaultValue={sought}
          onChange={(event) => onChange({ q: event.target.value || undefined })}
        />
      </label>
    </div>
  );
}

export function mentions(sought: string | undefined, ...results: (CaseResult | null)[]): boolean {
  const wanted = sought?.toLowerCase() ?? "";
  return results.some((one) => one && `${one.case_id}\n${one.reason}`.toLowerCase().includes(wanted));
}

interface CaseRowProps {
  id: string;
  badge: ReactNode;
  reason: string;
  figures: string;
  isOpen: boolean;
  onToggle: () => void;
  children: ReactNode;
}

export function CaseRow({ id, badge, reason, figures, isOpen, onToggle, children }: CaseRowProps) {
  return (
    <li className="experiment-case">
      <button type="button" aria-expanded={isOpen} onClick={onToggle} data-stop>
        {isOpen ? <ChevronDown /> : <ChevronRight />}
        <strong className="truncate">{id}</strong>
        <span>{badge}</span>
        <span className="truncate muted">{reason}</span>
        <span className="number faint small">{figures}</span>
      </button>
      {isOpen && <div className="experiment-detail">{children}</div>}
    </li>
  );
}
