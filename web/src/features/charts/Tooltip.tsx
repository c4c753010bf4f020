import { Tag } from "lucide-react";
import type uPlot from "uplot";
import { plural } from "../../lib/format";
import { type Line, type Mark, type Point, seconds } from "./points";
import type { Drawing } from "./queries";
import { amount, periodName } from "./units";

interface Props {
  plot: uPlot;
  drawing: Drawing;
  lines: Line[];
  marks: Mark[];
  point: Point;
  opens: boolean;
}

const WIDTH = 250;
const ADDING_UP = ["count", "tokens"];
const MOST_MARKS = 3;

export function Swatch({ colour }: { colour: string }) {
  return <span className="swatch" style={{ color: `var(${colour})` }} />;
}

export function Tooltip({ plot, drawing, lines, marks, point, opens }: Props) {
  const period = drawing.buckets[point.bucket];
  if (!period) return null;
  const { over } = plot;
  const [since, until] = [seconds(period.since), seconds(period.until)];
  const left = over.offsetLeft + plot.valToPos(since, "x");
  const right = over.offsetLeft + plot.valToPos(until, "x");
  const isBars = drawing.chart.style === "bars";
  const values = lines.map((line) => line.values[point.bucket] ?? null);
  const within = marks.filter(({ at }) => seconds(at) >= since && seconds(at) < until);
  const isRoomRight = plot.root.getBoundingClientRect().left + right + WIDTH + 32 < innerWidth;
  const chosen = values[point.line];
  return (
    <>
      <div
        className="plot-band"
        style={{ left, width: right - left, top: over.offsetTop, height: over.offsetHeight }}
      />
      {!isBars && chosen != null && (
        <div
          className="plot-dot"
          style={{
            left: (left + right) / 2,
            top: over.offsetTop + plot.valToPos(chosen, "y"),
            background: `var(${lines[point.line]?.colour})`,
          }}
        />
      )}
      <div
        className="floating plot-tip small"
        role="tooltip"
        style={{
          maxWidth: WIDTH,
          ...(isRoomRight ? { left: right + 14 } : { right: plot.width - left + 14 }),
        }}
      >
        <p className="muted number">{periodName(period)}</p>
        {lines.map((line, index) => (
          <p key={line.id} className="row" aria-current={index === point.line}>
            <Swatch colour={line.colour} />
            <span className="truncate grow">{line.label}</span>
            <span className="number">{amount(values[index] ?? null, drawing.unit)}</span>
          </p>
        ))}
        {isBars && lines.length > 1 && (
          <p className="row muted">
            <span className="grow">In all</span>
            <span className="number">
              {amount(
                values.reduce((sum: number, one) => sum + (one ?? 0), 0),
                drawing.unit,
              )}
            </span>
          </p>
        )}
        {within.slice(-MOST_MARKS).map(({ at, label, detail }) => (
          <p key={at + (detail ?? label)} className="row muted">
            <Tag /> <span className="truncate">{detail ?? label}</span>
          </p>
        ))}
        {within.length > MOST_MARKS && <p className="muted">and {within.length - MOST_MARKS} more</p>}
        {opens && !ADDING_UP.includes(drawing.unit) && !isBars && (
          <p className="faint">From {plural(lines[point.line]?.samples[point.bucket] ?? 0, "sample")}</p>
        )}
        {opens && <p className="faint">Click or Enter opens the runs</p>}
      </div>
    </>
  );
}
