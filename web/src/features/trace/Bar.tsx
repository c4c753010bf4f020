import type { SpanRow } from "../../api/types";
import { duration } from "../../lib/format";
import { KINDS } from "../../ui/marks";
import "./bar.css";

export function Bar({ span, totalMs }: { span: SpanRow; totalMs: number }) {
  const percent = (ms: number) => `${(100 * ms) / (totalMs || 1)}%`;
  return (
    <div className="track">
      <div
        className="bar"
        data-family={KINDS[span.kind].family}
        data-status={span.status}
        style={{ left: percent(span.offset_ms), width: percent(span.duration_ms) }}
      >
        <span className="number">{duration(span.duration_ms)}</span>
      </div>
    </div>
  );
}

export function Ruler({ totalMs }: { totalMs: number }) {
  return (
    <div className="ruler" aria-hidden>
      <div className="track">
        {[0, 25, 50, 75, 100].map((percent) => (
          <span key={percent} className="number" style={{ left: `${percent}%` }}>
            {duration((totalMs * percent) / 100)}
          </span>
        ))}
      </div>
    </div>
  );
}
