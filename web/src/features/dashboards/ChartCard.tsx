import { Info, type LucideIcon, Maximize2, Table2 } from "lucide-react";
import { type DragEvent, type ReactNode, useState } from "react";
import type { TimeRange } from "../../lib/timeRange";
import { ChartView } from "../charts/ChartView";
import { Headline } from "../charts/Headline";
import type { Mark } from "../charts/points";
import type { Drawing } from "../charts/queries";
import { splitName, whyEmpty } from "./wording";

interface Props {
  drawing: Drawing;
  marks: Mark[];
  height?: number;
  menu?: ReactNode;
  onZoom?: (time: TimeRange) => void;
  onDrag?: (isHeld: boolean) => void;
  /** While another chart is dragged. */
  onDrop?: () => void;
}

function qualifier({ chart: { title, percentiles, split, evaluator } }: Drawing): string {
  const percentile = percentiles.length === 1 && `p${percentiles[0]}`;
  const isSaid =
    !split || title.toLowerCase().includes(split === "final_state" ? "final state" : `by ${split}`);
  return [percentile, evaluator && `of ${evaluator}`, !isSaid && `by ${splitName(split)}`]
    .filter(Boolean)
    .join(" ");
}

const LARGE_HEIGHT = 380;

function Switch({
  label,
  Icon,
  isOn,
  set,
}: {
  label: string;
  Icon: LucideIcon;
  isOn: boolean;
  set: (isOn: boolean) => void;
}) {
  return (
    <button
      type="button"
      className="icon-button"
      aria-label={label}
      title={label}
      aria-pressed={isOn}
      onClick={() => set(!isOn)}
    >
      <Icon />
    </button>
  );
}

export function ChartCard({ drawing, marks, height, menu, onZoom, onDrag, onDrop }: Props) {
  const [asTable, setAsTable] = useState(false);
  const [isLarge, setLarge] = useState(false);
  const { title, style, filter } = drawing.chart;
  const isNumber = style === "number";

  function startDrag({ dataTransfer }: DragEvent) {
    dataTransfer.setData("text/plain", title);
    onDrag?.(true);
  }

  return (
    <figure
      className="chart chart-card"
      aria-label={title}
      data-large={isLarge || undefined}
      data-takes-drop={onDrop && ""}
      onDragOver={(event) => onDrop && event.preventDefault()}
      onDrop={(event) => {
        event.preventDefault();
        onDrop?.();
      }}
    >
      <figcaption
        className="row"
        draggable={Boolean(onDrag)}
        onDragStart={startDrag}
        onDragEnd={() => onDrag?.(false)}
      >
        <h3 className="truncate grow" title={[drawing.description, filter].filter(Boolean).join("\n")}>
          {title} <span className="faint">{qualifier(drawing)}</span>
        </h3>
        {!isNumber && <Switch label="Show as a table" Icon={Table2} isOn={asTable} set={setAsTable} />}
        {!isNumber && menu && <Switch label="Enlarge" Icon={Maximize2} isOn={isLarge} set={setLarge} />}
        {menu}
      </figcaption>
      {isNumber ? (
        <Headline drawing={drawing} />
      ) : (
        <ChartView
          drawing={drawing}
          marks={marks}
          height={isLarge ? LARGE_HEIGHT : height}
          asTable={asTable}
          onZoom={onZoom}
        />
      )}
      {drawing.notes.map((note) => (
        <p key={note} className="row faint small" title={note}>
          <Info /> <span className={isNumber ? "truncate" : undefined}>{note}</span>
        </p>
      ))}
    </figure>
  );
}

export function FoldedChart({ drawing, menu }: Pick<Props, "drawing" | "menu">) {
  const { title, metrics } = drawing.chart;
  return (
    <li className="row chart-folded">
      <h3 className="truncate muted">{title}</h3>
      <span className="grow faint">{drawing.problem ?? `Nothing in this period. ${whyEmpty(metrics)}`}</span>
      {menu}
    </li>
  );
}
