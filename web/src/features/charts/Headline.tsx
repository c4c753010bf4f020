import { Link } from "@tanstack/react-router";
import { ArrowDown, ArrowUp } from "lucide-react";
import { runsOf } from "./points";
import type { Drawing } from "./queries";
import { amount, change } from "./units";
import "./charts.css";

/** A smaller rise in a rate of faults is shown, but not in red. */
const NOTABLE_SHARE = 0.2;

function hasWorsened({ worse, unit }: Drawing, now: number, before: number): boolean {
  const [faults, earlier] = worse === "lower" ? [1 - now, 1 - before] : [now, before];
  return unit === "ratio" && faults > earlier * (1 + NOTABLE_SHARE);
}

function Trend({ values }: { values: (number | null)[] }) {
  const known = [...values.entries()].filter((entry): entry is [number, number] => entry[1] !== null);
  const most = Math.max(...known.map(([, value]) => value)) || 1;
  const least = Math.min(0, ...known.map(([, value]) => value));
  const points = known.map(([at, value]) => `${at},${(most - value) / (most - least || 1)}`);
  return (
    <svg
      className="headline-trend"
      viewBox={`0 0 ${Math.max(values.length - 1, 1)} 1`}
      preserveAspectRatio="none"
      aria-hidden
    >
      {known.length > 1 && (
        <polygon points={`${known[0]?.[0]},1 ${points.join(" ")} ${known.at(-1)?.[0]},1`} />
      )}
      <polyline points={points.join(" ")} />
    </svg>
  );
}

function Change({ drawing }: { drawing: Drawing }) {
  const { total, previous_total: before, unit } = drawing;
  if (total === null || before === null || (!before && unit !== "ratio" && total))
    return (
      <span className="faint">{total === null ? "Nothing in this period" : "None in the period before"}</span>
    );
  if (total === before) return <span className="faint">As in the period before</span>;
  const Arrow = total > before ? ArrowUp : ArrowDown;
  return (
    <span title="Against as long a period just before this one">
      <span className={hasWorsened(drawing, total, before) ? "bad" : "muted"}>
        <Arrow role="img" aria-label={total > before ? "Up" : "Down"} />
        {change(total, before, unit)}
      </span>{" "}
      <span className="faint">from {amount(before, unit)}</span>
    </span>
  );
}

/** The figure of the whole range, against that of the period before. */
export function Headline({ drawing }: { drawing: Drawing }) {
  const [series] = drawing.series;
  if (!series) return null;
  // The range cuts the first and the last bucket short, which in a sum would look like a fall.
  const values = series.values.length > 4 ? series.values.slice(1, -1) : series.values;
  return (
    <Link {...runsOf(drawing, series)} className="headline-figure">
      <strong className="number">{amount(drawing.total, drawing.unit)}</strong>
      <span className="small truncate">
        <Change drawing={drawing} />
      </span>
      <Trend values={values} />
    </Link>
  );
}
