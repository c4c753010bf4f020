import { linkOptions } from "@tanstack/react-router";
import type { Drawing, Series } from "./queries";

export interface Line extends Series {
  id: string;
  colour: string;
}

/** A bucket, and one of the lines that are shown. */
export interface Point {
  bucket: number;
  line: number;
}

/** Something that happened at a time, such as a release. */
export interface Mark {
  at: string;
  label: string;
  /** In the tooltip, in place of the label. */
  detail?: string;
}

const ORDERS: Partial<Record<Drawing["unit"], string>> = { milliseconds: "slowest", usd: "costliest" };

export function seconds(time: string): number {
  return Date.parse(time) / 1000;
}

export function wholeRange({ buckets }: Drawing): { since: string; until: string } {
  return { since: buckets[0]?.since ?? "", until: buckets.at(-1)?.until ?? "" };
}

/** Of a rate, the runs that went wrong, if any did. With no bucket, over the whole range. */
export function runsOf(drawing: Drawing, series: Series, bucket?: number) {
  const value = bucket === undefined ? series.total : series.values[bucket];
  const isFlawless = value === (drawing.worse === "lower" ? 1 : 0);
  const filter = (!isFlawless && series.trouble_filter) || series.filter || undefined;
  const period = drawing.buckets[bucket ?? -1] ?? wholeRange(drawing);
  return linkOptions({ to: "/runs", search: { filter, ...period, order: ORDERS[drawing.unit] } });
}

export function hasRuns({ unit }: Drawing, series: Series, bucket: number): boolean {
  const value = series.values[bucket];
  return Boolean(series.samples[bucket]) && value !== null && !(unit === "count" && value === 0);
}

/** The line that a pointer at the height of `value` means. A stack's top stands for all above it. */
export function lineAt(lines: Series[], bucket: number, value: number, isStacked: boolean): number {
  let [nearest, least, floor] = [-1, Infinity, 0];
  for (const [index, line] of lines.entries()) {
    const own = line.values[bucket];
    if (own == null || (isStacked && !own)) continue;
    const distance = isStacked ? Math.max(floor - value, value - floor - own, 0) : Math.abs(own - value);
    if (distance < least) [nearest, least] = [index, distance];
    floor += own;
  }
  return nearest;
}
