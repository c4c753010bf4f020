import { Link } from "@tanstack/react-router";
import { Table } from "../../ui/Table";
import { hasRuns, type Line, runsOf } from "./points";
import type { Drawing } from "./queries";
import { amount, periodName } from "./units";

export function ChartTable({ drawing, lines, height }: { drawing: Drawing; lines: Line[]; height: number }) {
  const filled = [...drawing.buckets.entries()].filter(([at]) =>
    lines.some((line) => hasRuns(drawing, line, at)),
  );
  return (
    <div className="chart-table small" style={{ height }}>
      <Table
        label={drawing.chart.title}
        rows={filled.toReversed()}
        rowKey={([, { since }]) => since}
        columns={[
          { name: "Period", cell: ([, period]) => periodName(period) },
          ...lines.map((line) => ({
            name: line.id,
            header: line.label,
            numeric: true,
            cell: ([at]: (typeof filled)[number]) => {
              const shown = amount(line.values[at] ?? null, drawing.unit);
              return hasRuns(drawing, line, at) ? (
                <Link {...runsOf(drawing, line, at)} className="link">
                  {shown}
                </Link>
              ) : (
                <span className="faint">{shown}</span>
              );
            },
          })),
        ]}
      />
    </div>
  );
}
