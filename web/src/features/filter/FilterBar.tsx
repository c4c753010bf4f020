import type { ReactNode } from "react";
import { ApiError } from "../../api/client";
import type { Selection } from "../../api/queries";
import { FilterInput } from "./FilterInput";
import { RangePicker } from "./RangePicker";
import { SavedFilters } from "./SavedFilters";
import "./filter.css";

export function filterMistake(error: Error | null): ApiError | undefined {
  return error instanceof ApiError && error.mistake ? error : undefined;
}

interface Props {
  selection: Selection;
  error: Error | null;
  onChange: (change: Selection) => void;
  /** Where “all time” is no choice. */
  bounded?: boolean;
  children?: ReactNode;
}

export function FilterBar({ selection, error, onChange, bounded, children }: Props) {
  const filter = selection.filter ?? "";
  const apply = (next: string) => onChange({ filter: next || undefined });
  return (
    <div className="toolbar">
      <FilterInput filter={filter} error={filterMistake(error)} onApply={apply} />
      <SavedFilters filter={filter} onApply={apply} />
      <RangePicker time={selection} onChoose={onChange} bounded={bounded} />
      {children}
    </div>
  );
}
