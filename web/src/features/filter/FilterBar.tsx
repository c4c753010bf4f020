import { ApiError } from "../../api/client";
import type { Selection } from "../../api/queries";
import { FilterInput } from "./FilterInput";
import { RangePicker } from "./RangePicker";
import "./filter.css";

export function filterMistake(error: Error | null): ApiError | undefined {
  return error instanceof ApiError && error.mistake ? error : undefined;
}

interface Props {
  selection: Selection;
  error: Error | null;
  onChange: (change: Selection) => void;
}

export function FilterBar({ selection, error, onChange }: Props) {
  return (
    <div className="toolbar">
      <FilterInput
        filter={selection.filter ?? ""}
        error={filterMistake(error)}
        onApply={(filter) => onChange({ filter: filter || undefined })}
      />
      <RangePicker time={selection} onChoose={onChange} />
    </div>
  );
}
