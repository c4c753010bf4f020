import { useEffect, useEffectEvent, useRef, useState } from "react";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import type { Overview } from "../../api/types";
import { count, moment, plural } from "../../lib/format";
import { type Theme, useTheme } from "../../lib/theme";
import type { TimeRange } from "../../lib/timeRange";
import { resolvedColour, TIME_TICKS } from "../charts/canvas";

const HEIGHT = 76;
const FEWEST_SLOTS = 24;

function colours(element: HTMLElement, theme: Theme) {
  element.style.colorScheme = theme;
  return ["--chart", "--bad", "--faint"].map((name) => resolvedColour(element, name));
}

/** The middle, runs and failures of every bucket from first to last, the empty ones too. */
function columns({ buckets, bucket_seconds }: Overview): [number[], number[], number[]] {
  const byStart = new Map(buckets.map((bucket) => [Date.parse(bucket.start) / 1000, bucket]));
  const last = Math.max(...byStart.keys());
  const slots = Math.max((last - Math.min(...byStart.keys())) / bucket_seconds + 1, FEWEST_SLOTS);
  const starts = Array.from({ length: slots }, (_, index) => last - (slots - 1 - index) * bucket_seconds);
  return [
    starts.map((start) => start + bucket_seconds / 2),
    starts.map((start) => byStart.get(start)?.runs ?? 0),
    starts.map((start) => byStart.get(start)?.failed ?? 0),
  ];
}

export function Histogram({ overview, onZoom }: { overview: Overview; onZoom: (time: TimeRange) => void }) {
  const frame = useRef<HTMLDivElement>(null);
  const theme = useTheme();
  const [pointed, setPointed] = useState("");
  const zoom = useEffectEvent(onZoom);

  useEffect(() => {
    const element = frame.current;
    if (!element) return;
    const [all, failed, axis] = colours(element, theme);
    const data = columns(overview);
    const half = overview.bucket_seconds / 2;
    const edge = (index: number, side: number) =>
      new Date(((data[0][index] ?? 0) + side * half) * 1000).toISOString();
    const bars = { paths: uPlot.paths.bars?.({ size: [0.8, 40] }), points: { show: false }, width: 0 };

    const chart = new uPlot(
      {
        width: element.clientWidth,
        height: HEIGHT,
        padding: [2, 24, 0, 24],
        legend: { show: false },
        cursor: { y: false, points: { show: false }, drag: { setScale: false } },
        scales: {
          x: { range: (_, min, max) => [min - half, max + half] },
          y: { range: (_, __, max) => [0, max || 1] },
        },
        axes: [
          {
            stroke: axis,
            font: "11px 'Inter Variable'",
            size: 20,
            gap: 5,
            space: 90,
            values: TIME_TICKS,
            grid: { show: false },
            ticks: { show: false },
          },
          { show: false },
        ],
        series: [{}, { ...bars, fill: all }, { ...bars, fill: failed }],
        hooks: {
          setCursor: [
            ({ cursor: { idx } }) =>
              setPointed(
                idx == null
                  ? ""
                  : `${moment(edge(idx, -1))}: ${plural(data[1][idx] ?? 0, "run")}, ${count(data[2][idx] ?? 0)} failed`,
              ),
          ],
          setSelect: [
            ({ select: { left, width }, posToIdx }) =>
              width > 0 &&
              zoom({
                range: undefined,
                since: edge(posToIdx(left), -1),
                until: edge(posToIdx(left + width), 1),
              }),
          ],
        },
      },
      data,
      element,
    );
    const observer = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height: HEIGHT }));
    observer.observe(element);
    return () => {
      observer.disconnect();
      chart.destroy();
    };
  }, [overview, theme]);

  return (
    <figure className="histogram" aria-label="Runs over time">
      <div ref={frame} title="Drag to zoom" />
      {pointed && <figcaption className="floating small number">{pointed}</figcaption>}
    </figure>
  );
}
