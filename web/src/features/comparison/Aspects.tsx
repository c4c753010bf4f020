import type { Comparison } from "../../api/types";
import { label } from "../../lib/format";

export function Aspects({ aspects }: Pick<Comparison, "aspects">) {
  return (
    <dl className="card aspects" aria-label="What was compared">
      {aspects.map(({ aspect, differs, text }) => (
        <div key={aspect} data-differs={differs}>
          <dt>{label(aspect)}</dt>
          <dd>{text}</dd>
        </div>
      ))}
    </dl>
  );
}
