import { type MouseEvent, useMemo, useState } from "react";
import type { TimeRange } from "../../lib/timeRange";
import { ChartTable } from "./ChartTable";
import { Plot } from "./Plot";
import { colours } from "./palette";
import type { Line, Mark } from "./points";
import type { Drawing, Drawings, Series } from "./queries";
import { Swatch } from "./Tooltip";
import { amount } from "./units";
import "./charts.css";

interface Props {
  drawing: Drawing;
  marks: Mark[];
  threshold?: number;
  height?: number;
  asTable?: boolean;
  onZoom?: (time: TimeRange) => void;
}

export function releaseMarks(releases: Drawings["releases"] = []): Mark[] {
  return releases.map(({ service, release, first_seen_at }) => ({
    at: first_seen_at,
    label: release,
    detail: `Release ${release}${service && ` of ${service}`}`,
  }));
}

function linesOf({ chart, series: bySize }: Drawing): Line[] {
  const begins = ({ key, samples }: Series) => (key === null ? samples.length : samples.findIndex(Boolean));
  const series = chart.split === "release" ? bySize.toSorted((a, b) => begins(a) - begins(b)) : bySize;
  const palette = colours(
    chart.split,
    series.map(({ key }) => key),
  );
  return series.map((one, index) => ({
    ...one,
    id: JSON.stringify([one.key, one.label]),
    colour: palette[index] ?? "",
  }));
}

/** A chart with its legend, or the same figures as a table. */
export function ChartView({ drawing, marks, threshold, height = 168, asTable, onZoom }: Props) {
  const [hidden, setHidden] = useState<string[]>([]);
  const all = useMemo(() => linesOf(drawing), [drawing]);
  const shown = useMemo(() => {
    const left = all.filter(({ id }) => !hidden.includes(id));
    return left.length ? left : all;
  }, [all, hidden]);

  function toggle(line: Line, { shiftKey, ctrlKey, metaKey }: MouseEvent) {
    const isKept = (one: Line) =>
      shiftKey || ctrlKey || metaKey
        ? shown.includes(one) !== (one === line)
        : one === line || (shown.length === 1 && shown[0] === line);
    setHidden(all.filter((one) => !isKept(one)).map(({ id }) => id));
  }

  return (
    <>
      {asTable ? (
        <ChartTable drawing={drawing} lines={shown} height={height} />
      ) : (
        <Plot
          drawing={drawing}
          lines={shown}
          marks={marks}
          threshold={threshold}
          height={height}
          onZoom={onZoom}
        />
      )}
      <ul className="legend small" aria-label="Legend">
        {all.map((line) => (
          <li key={line.id}>
            <button
              type="button"
              aria-pressed={shown.includes(line)}
              title={`${line.label}. Click to see it alone, or with Shift to hide it.`}
              onClick={(event) => toggle(line, event)}
            >
              <Swatch colour={line.colour} />
              <span className="truncate muted">{line.label}</span>
              <span className="number">{amount(line.total, drawing.unit)}</span>
            </button>
          </li>
        ))}
      </ul>
    </>
  );
}
