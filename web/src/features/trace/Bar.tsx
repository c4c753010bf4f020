import type { ReactNode } from "react";
import type { SpanRow } from "../../api/types";
import { duration } from "../../lib/format";
import { KINDS } from "../../ui/marks";
import "./bar.css";

const MOST_TICKS = 5;

/** A round time between two lines of the grid. */
function tickMs(totalMs: number): number {
  const unit = [86_400_000, 3_600_000, 60_000].find((ms) => totalMs >= MOST_TICKS * ms) ?? 1;
  const least = (totalMs || 1) / MOST_TICKS / unit;
  const power = 10 ** Math.floor(Math.log10(least));
  return unit * power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

function percent(ms: number, totalMs: number): string {
  return `${(100 * ms) / (totalMs || 1)}%`;
}

function Track({ totalMs, children }: { totalMs: number; children: ReactNode }) {
  return (
    <div className="track" style={{ backgroundSize: `${percent(tickMs(totalMs), totalMs)} 100%` }}>
      {children}
    </div>
  );
}

export function Bar({ span, totalMs }: { span: SpanRow; totalMs: number }) {
  return (
    <Track totalMs={totalMs}>
      <div
        className="bar"
        data-family={KINDS[span.kind].family}
        data-status={span.status}
        style={{ left: percent(span.offset_ms, totalMs), width: percent(span.duration_ms, totalMs) }}
      >
        <span className="number">{duration(span.duration_ms)}</span>
      </div>
    </Track>
  );
}

export function Ruler({ totalMs }: { totalMs: number }) {
  const tick = tickMs(totalMs);
  const times = Array.from({ length: Math.ceil(totalMs / tick) }, (_, index) => index * tick);
  return (
    <div className="ruler" aria-hidden>
      <Track totalMs={totalMs}>
        {times.map((ms) => (
          <span key={ms} className="number" style={{ left: percent(ms, totalMs) }}>
            {duration(ms)}
          </span>
        ))}
      </Track>
    </div>
  );
}
