import { asText, isContainer } from "../../lib/json";
import { Text } from "../../ui/Text";
import { Value } from "../../ui/Value";
import type { Action } from "./words";
import "./actions.css";

const MOST_COLUMNS = 30;
const MOST_ROWS = 50;

interface Props {
  records: unknown[];
  differences?: Action["differences"];
}

/** Rows of a source as a table, with the fields that differ from the expectation marked. */
export function Records({ records, differences = [] }: Props) {
  if (!records.length) return <p className="muted">No records</p>;
  const rows = records.map(
    (one) => new Map(isContainer(one) && !Array.isArray(one) ? Object.entries(one) : []),
  );
  const columns = [...new Set(rows.flatMap((row) => [...row.keys()]))];
  if (rows.length > MOST_ROWS || columns.length > MOST_COLUMNS || rows.some(({ size }) => !size))
    return <Value value={records} />;

  const differs = (place: number, column: string) =>
    differences.some(
      ({ record, path }) =>
        record === place && path.startsWith(column) && ["", ".", "["].includes(path.charAt(column.length)),
    );
  return (
    <div className="records">
      <table aria-label="Records">
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column}>{column}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, place) => (
            <tr key={place}>
              {columns.map((column) => (
                <td key={column} data-differs={differs(place, column)}>
                  {row.has(column) && <Text text={asText(row.get(column))} limit={120} />}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
