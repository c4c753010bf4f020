import { Link } from "@tanstack/react-router";
import { ArrowLeft, ArrowRight, BellPlus, Copy, Ellipsis, ListTree, Pencil, Trash2 } from "lucide-react";
import { Menu, MenuItem } from "../../ui/Menu";
import { wholeRange } from "../charts/points";
import { type Chart, type Drawing, TIME_ZONE } from "../charts/queries";
import { Downloads } from "../exports/Downloads";
import { useMay } from "../people/me";
import { moved } from "./arranging";

interface Props {
  drawing: Drawing;
  place: number;
  charts: Chart[];
  onCopy?: () => void;
  onEdit?: () => void;
  onArrange?: (charts: Chart[]) => void;
}

function Questions({ drawing }: { drawing: Drawing }) {
  const [mayAlert, mayExport] = [useMay("configure"), useMay("export")];
  const { metrics, percentiles, split, filter, evaluator } = drawing.chart;
  const asked = { filter: filter || undefined, split: split ?? undefined, evaluator: evaluator ?? undefined };
  const percentile = percentiles.includes(95) ? 95 : percentiles.at(-1);
  const steps = { ...wholeRange(drawing), bucket: drawing.bucket, time_zone: TIME_ZONE };
  return (
    <>
      <Link to="/runs" search={{ filter: asked.filter, ...wholeRange(drawing) }} className="option">
        <ListTree /> List the runs
      </Link>
      {mayAlert && (
        <Link
          to="/alerts/new"
          search={{ metric: metrics[0], percentile: percentile?.toString(), ...asked }}
          className="option"
        >
          <BellPlus /> Alert on this
        </Link>
      )}
      <hr />
      {mayExport && (
        <Downloads
          subject="metrics"
          parameters={{ metric: metrics, percentile: percentiles.map(String), ...asked, ...steps }}
        />
      )}
    </>
  );
}

export function ChartMenu({ drawing, place, charts, onCopy, onEdit, onArrange }: Props) {
  const { title } = drawing.chart;
  return (
    <Menu label={`Actions for ${title}`} face={<Ellipsis />}>
      {!drawing.problem && <Questions drawing={drawing} />}
      <hr />
      {onEdit && (
        <MenuItem onChoose={onEdit}>
          <Pencil /> Edit
        </MenuItem>
      )}
      {onCopy && (
        <MenuItem onChoose={onCopy}>
          <Copy /> Copy to a dashboard
        </MenuItem>
      )}
      {onArrange && place > 0 && (
        <MenuItem onChoose={() => onArrange(moved(charts, place, place - 1))}>
          <ArrowLeft /> Move earlier
        </MenuItem>
      )}
      {onArrange && place < charts.length - 1 && (
        <MenuItem onChoose={() => onArrange(moved(charts, place, place + 1))}>
          <ArrowRight /> Move later
        </MenuItem>
      )}
      {onArrange && (
        <MenuItem
          onChoose={() => confirm(`Delete the chart “${title}”?`) && onArrange(charts.toSpliced(place, 1))}
        >
          <Trash2 /> Delete
        </MenuItem>
      )}
    </Menu>
  );
}
