import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { type Line, type Mark, seconds } from "./points";
import type { Drawing } from "./queries";
import { ticks, timeTick } from "./units";

export interface Picture {
  drawing: Drawing;
  lines: Line[];
  marks: Mark[];
  threshold?: number;
  height: number;
}

export const TIME_TICKS: uPlot.Axis.DynamicValues = (_plot, splits, _axis, _space, step) =>
  splits.map((time) => timeTick(time, step));

const FONT = "px 'Inter Variable'";
const MARK_ROOM = 16;
const LONGEST_MARK = 14;
const LEAST_BAR = 2; // so that one fault among thousands still shows

/** A canvas cannot read CSS variables, so an element resolves them. */
export function resolvedColour(element: HTMLElement, name: string): string {
  element.style.color = `var(${name})`;
  const { color } = getComputedStyle(element);
  element.style.color = "";
  return color;
}

function extent({ drawing, lines, threshold }: Picture): [number, number] {
  const values =
    drawing.chart.style === "bars"
      ? drawing.buckets.map((_, bucket) => lines.reduce((sum, line) => sum + (line.values[bucket] ?? 0), 0))
      : lines.flatMap((line) => line.values.filter((value) => value !== null));
  const shown = threshold === undefined ? values : [...values, threshold];
  // A rate that should be near 100% would spend its height on nothing.
  if (drawing.unit === "ratio" && drawing.worse === "lower")
    return [Math.min(0.9, ...shown), Math.max(1, ...shown)];
  return [Math.min(0, ...shown), Math.max(0, ...shown)];
}

/** Each is as wide as its bucket, so one that the range cuts short looks it. */
function drawBars(plot: uPlot, { drawing, lines }: Picture, fills: string[]) {
  const { ctx } = plot;
  for (const [bucket, { since, until }] of drawing.buckets.entries()) {
    const [left, right] = [since, until].map((time) => Math.round(plot.valToPos(seconds(time), "x", true)));
    const room = (right ?? 0) - (left ?? 0);
    const gap = room < 3 ? 0 : Math.max(1, Math.round(room * 0.16));
    let [sum, floor] = [0, Math.round(plot.valToPos(0, "y", true))];
    for (const [index, line] of lines.entries()) {
      if (!line.values[bucket]) continue;
      sum += line.values[bucket];
      const top = Math.min(Math.round(plot.valToPos(sum, "y", true)), floor - LEAST_BAR * uPlot.pxRatio);
      ctx.fillStyle = fills[index] ?? "";
      ctx.fillRect((left ?? 0) + Math.floor(gap / 2), top, Math.max(room - gap, 1), floor - top);
      floor = top;
    }
  }
}

function dashed(plot: uPlot, colour: string, from: [number, number], to: [number, number]) {
  const { ctx } = plot;
  ctx.strokeStyle = colour;
  ctx.lineWidth = uPlot.pxRatio;
  ctx.setLineDash([3 * uPlot.pxRatio, 3 * uPlot.pxRatio]);
  ctx.beginPath();
  ctx.moveTo(...from);
  ctx.lineTo(...to);
  ctx.stroke();
}

/** From the latest back. A label that would cover a later one is left to the tooltip. */
function drawMarks(plot: uPlot, marks: Mark[], colour: string) {
  const { ctx, bbox } = plot;
  const pixel = uPlot.pxRatio;
  let free = bbox.left + bbox.width;
  Object.assign(ctx, {
    font: `${10.5 * pixel}${FONT}`,
    fillStyle: colour,
    textAlign: "left",
    textBaseline: "top",
  });
  for (const { at, label } of marks.toSorted((a, b) => seconds(b.at) - seconds(a.at))) {
    const x = Math.round(plot.valToPos(seconds(at), "x", true)) + (pixel % 2) / 2;
    if (x < bbox.left - pixel || x > bbox.left + bbox.width + pixel) continue;
    const text = label.length > LONGEST_MARK ? `${label.slice(0, LONGEST_MARK - 1)}…` : label;
    const { width } = ctx.measureText(text);
    const left = Math.min(x - width / 2, bbox.left + bbox.width - width);
    ctx.globalAlpha = 0.55;
    dashed(plot, colour, [x, bbox.top - 3 * pixel], [x, bbox.top + bbox.height]);
    ctx.globalAlpha = 1;
    if (left + width > free) continue;
    ctx.fillText(text, left, bbox.top - (MARK_ROOM - 1) * pixel);
    free = left - 6 * pixel;
  }
}

/** The values that a line does not both reach and leave. */
function atGaps(values: Line["values"]): number[] {
  return [...values.keys()].filter(
    (at) => values[at] != null && (values[at - 1] === null || values[at + 1] === null || values.length === 1),
  );
}

/** Faint, since nothing was measured there. Without them, thin traffic is a scatter of scraps. */
function drawBridges(plot: uPlot, lines: Line[], strokes: string[]) {
  const { ctx } = plot;
  Object.assign(ctx, { globalAlpha: 0.35, lineWidth: uPlot.pxRatio });
  for (const [index, { values }] of lines.entries()) {
    ctx.strokeStyle = strokes[index] ?? "";
    ctx.beginPath();
    for (const [at, value] of values.entries())
      if (value !== null)
        ctx.lineTo(plot.valToPos(plot.data[0][at] ?? 0, "x", true), plot.valToPos(value, "y", true));
    ctx.stroke();
  }
  ctx.globalAlpha = 1;
}

export function createPlot(element: HTMLElement, picture: Picture): uPlot {
  const { drawing, lines, marks, threshold, height } = picture;
  const colour = (name: string) => resolvedColour(element, name);
  const [faint, grid, bad] = [colour("--faint"), colour("--line"), colour("--bad")];
  const strokes = lines.map((line) => colour(line.colour));
  const isBars = drawing.chart.style === "bars";
  const isUnbroken = lines.every(({ values }) => !values.includes(null));
  const isArea =
    drawing.series.length === 1 && isUnbroken && !drawing.chart.split && drawing.worse !== "lower";
  const steps = ticks(...extent(picture), drawing.unit);
  const edges = drawing.buckets.map(({ since, until }) => [seconds(since), seconds(until)] as const);
  const axis = { stroke: faint, font: `11${FONT}`, ticks: { show: false } };

  function drawOver(plot: uPlot) {
    plot.ctx.save();
    if (isBars) drawBars(plot, picture, strokes);
    else drawBridges(plot, lines, strokes);
    drawMarks(plot, marks, faint);
    if (threshold !== undefined) {
      const y = Math.round(plot.valToPos(threshold, "y", true)) + 0.5;
      dashed(plot, bad, [plot.bbox.left, y], [plot.bbox.left + plot.bbox.width, y]);
    }
    plot.ctx.restore();
  }

  return new uPlot(
    {
      width: element.clientWidth,
      height,
      padding: [MARK_ROOM, 12, 0, 0],
      legend: { show: false },
      cursor: {
        y: false,
        points: { show: false },
        drag: { setScale: false, dist: 5 },
        sync: {
          key: "charts",
          scales: ["x", null],
          filters: { pub: (type) => type === "mousemove" || type === "mouseleave" },
        },
      },
      scales: {
        x: { range: () => [edges[0]?.[0] ?? 0, edges.at(-1)?.[1] ?? 1] },
        y: { range: () => [steps[0]?.value ?? 0, steps.at(-1)?.value ?? 1] },
      },
      axes: [
        { ...axis, size: 22, gap: 6, space: 56, values: TIME_TICKS, grid: { show: false } },
        {
          ...axis,
          size: Math.max(40, 8 + 6.2 * Math.max(...steps.map(({ label }) => label.length))),
          gap: 6,
          splits: () => steps.map(({ value }) => value),
          values: () => steps.map(({ label }) => label),
          grid: { stroke: grid, width: 1 },
        },
      ],
      series: [
        {},
        ...lines.map(({ values }, index) =>
          isBars
            ? { paths: () => null, points: { show: false } }
            : {
                stroke: strokes[index],
                width: 1.5,
                fill: isArea ? colour("--series-area") : undefined,
                points: {
                  show: false,
                  filter: () => atGaps(values),
                  size: 4,
                  width: 0,
                  fill: strokes[index],
                },
              },
        ),
      ],
      hooks: { draw: [drawOver] },
    },
    [edges.map(([since, until]) => (since + until) / 2), ...lines.map(({ values }) => values)],
    element,
  );
}
