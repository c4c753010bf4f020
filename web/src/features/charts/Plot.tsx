import { useRouter } from "@tanstack/react-router";
import { type KeyboardEvent, type MouseEvent, useEffect, useEffectEvent, useRef, useState } from "react";
import type uPlot from "uplot";
import { useTheme } from "../../lib/theme";
import type { TimeRange } from "../../lib/timeRange";
import { createPlot, type Picture } from "./canvas";
import { hasRuns, lineAt, type Point, runsOf, seconds } from "./points";
import { Tooltip } from "./Tooltip";

interface Props extends Picture {
  onZoom?: (time: TimeRange) => void;
}

const DRAG_PIXELS = 5;

export function Plot({ drawing, lines, marks, threshold, height, onZoom }: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const pressedAt = useRef(0);
  const router = useRouter();
  const theme = useTheme();
  const [plot, setPlot] = useState<uPlot>();
  const [dragFrom, setDragFrom] = useState<number>();
  const [pointed, setPointed] = useState<Point>();
  const { buckets } = drawing;
  const isStacked = drawing.chart.style === "bars";
  const point = pointed && buckets[pointed.bucket] ? pointed : undefined;
  const line = point && lines[point.line];
  const link =
    point && line && hasRuns(drawing, line, point.bucket) ? runsOf(drawing, line, point.bucket) : undefined;

  function bucketAt(within: uPlot, left: number): number {
    const time = within.posToVal(left, "x");
    return Math.max(
      buckets.findLastIndex(({ since }) => seconds(since) <= time),
      0,
    );
  }

  // Not uPlot's own selection, which a refresh in the middle of the drag would lose.
  const release = useEffectEvent((from: number, to: number) => {
    setDragFrom(undefined);
    plot?.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    if (!plot || Math.abs(to - from) < DRAG_PIXELS) return;
    const { left } = plot.over.getBoundingClientRect();
    const [first, last] = [Math.min(from, to), Math.max(from, to)].map(
      (x) => buckets[bucketAt(plot, x - left)],
    );
    onZoom?.({ range: undefined, since: first?.since, until: last?.until });
  });

  useEffect(() => {
    if (dragFrom === undefined) return;
    const onMouseUp = ({ clientX }: { clientX: number }) => release(dragFrom, clientX);
    addEventListener("mouseup", onMouseUp);
    return () => removeEventListener("mouseup", onMouseUp);
  }, [dragFrom]);

  useEffect(() => {
    const element = frame.current;
    if (!element) return;
    element.style.colorScheme = theme;
    const made = createPlot(element, { drawing, lines, marks, threshold, height });
    const observer = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height }));
    observer.observe(element);
    setPlot(made);
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, [drawing, lines, marks, threshold, height, theme]);

  function onMouseMove({ clientX, clientY }: MouseEvent) {
    if (!plot) return;
    const { left, right, top } = plot.over.getBoundingClientRect();
    if (clientX < left || clientX > right) return setPointed(undefined);
    const bucket = bucketAt(plot, clientX - left);
    const nearest = lineAt(lines, bucket, plot.posToVal(clientY - top, "y"), isStacked);
    if (bucket !== point?.bucket || nearest !== point.line) setPointed({ bucket, line: nearest });
  }

  function onClick(event: MouseEvent) {
    if (!link || Math.abs(event.clientX - pressedAt.current) >= DRAG_PIXELS) return;
    if (event.ctrlKey || event.metaKey) window.open(router.buildLocation(link).href);
    else router.navigate(link);
  }

  function onKeyDown(event: KeyboardEvent) {
    const filled = [...buckets.keys()].filter((bucket) => lines.some((one) => hasRuns(drawing, one, bucket)));
    const at = point?.bucket ?? buckets.length;
    const present = (bucket: number) =>
      lines.flatMap((one, index) => (hasRuns(drawing, one, bucket) ? index : []));
    const moves: Record<string, number | undefined> = {
      ArrowLeft: filled.findLast((bucket) => bucket < at),
      ArrowRight: filled.find((bucket) => bucket > at) ?? filled.at(-1),
      Home: filled[0],
      End: filled.at(-1),
    };
    if (event.key in moves) {
      const bucket = moves[event.key] ?? at;
      setPointed({
        bucket,
        line: present(bucket).find((one) => one === point?.line) ?? present(bucket)[0] ?? -1,
      });
    } else if (point && (event.key === "ArrowDown" || event.key === "ArrowUp")) {
      const choices = present(at);
      const next = choices.indexOf(point.line) + (event.key === "ArrowDown" ? 1 : -1);
      setPointed({ bucket: at, line: choices.at(next % choices.length) ?? -1 });
    } else if (event.key === "Enter" && link) router.navigate(link);
    else if (event.key === "Escape" && point) setPointed(undefined);
    else return;
    event.preventDefault();
  }

  return (
    <div
      className="plot"
      style={{ height }}
      role="application"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the arrow keys move among its points
      tabIndex={0}
      aria-roledescription="chart"
      aria-label={`${drawing.chart.title}. The arrow keys choose a point, and Enter opens its runs.`}
      data-opens={link && ""}
      onMouseMove={onMouseMove}
      onMouseLeave={() => setPointed(undefined)}
      onMouseDown={({ clientX, button }) => {
        pressedAt.current = clientX;
        if (button === 0) setDragFrom(clientX);
      }}
      onClick={onClick}
      onKeyDown={onKeyDown}
      onBlur={() => setPointed(undefined)}
    >
      <div ref={frame} />
      <div aria-live="polite">
        {plot && point && (
          <Tooltip
            plot={plot}
            drawing={drawing}
            lines={lines}
            marks={marks}
            point={point}
            opens={Boolean(link)}
          />
        )}
      </div>
    </div>
  );
}
