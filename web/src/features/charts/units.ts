import { cost, duration, percent } from "../../lib/format";
import type { Unit } from "./queries";

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const precise = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const short = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const day = new Intl.DateTimeFormat("en-US", { month: "short", day: "numeric" });
const clock = new Intl.DateTimeFormat("en-US", { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const month = new Intl.DateTimeFormat("en-US", { month: "short", year: "numeric" });
const exactClock = new Intl.DateTimeFormat("en-US", { timeStyle: "medium", hourCycle: "h23" });

const TIME_UNITS = [
  [86_400_000, "d"],
  [3_600_000, "h"],
  [60_000, "min"],
  [1000, "s"],
] as const;

export function amount(value: number | null, unit: Unit): string {
  if (value === null) return "–";
  if (unit === "milliseconds") return duration(value);
  if (unit === "usd") return cost(value);
  if (unit === "ratio") return percent(value);
  if (unit === "number") return (Math.abs(value) < 1000 ? precise : whole).format(value);
  return (value < (unit === "tokens" ? 10_000 : 1_000_000) ? whole : short).format(value);
}

/** Neither 0% nor 100% unless it is exactly so. */
function timeUnit(ms: number): readonly [number, string] {
  return TIME_UNITS.find(([size]) => ms >= 2 * size || (size === 1000 && ms > 800)) ?? [1, "ms"];
}

/** Round steps from `least` or below to `most` or above, each with its label. */
export function ticks(least: number, most: number, unit: Unit): { value: number; label: string }[] {
  const [size, suffix] = unit === "milliseconds" ? timeUnit(most) : [1, ""];
  const rough = (most - least || size) / size / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const isWhole = unit === "count" || unit === "tokens";
  const multiple = (isWhole && power < 10 ? [1, 2, 5] : [1, 2, 2.5, 5]).find((one) => one * power >= rough);
  const step = Math.max((multiple ?? 10) * power, isWhole ? 1 : 0);
  const first = Math.floor(least / size / step + 1e-9);
  const last = Math.max(Math.ceil(most / size / step - 1e-9), first + 1);
  return Array.from({ length: last - first + 1 }, (_, index) => {
    const number = Number(((first + index) * step).toPrecision(12));
    const labels: Partial<Record<Unit, string>> = {
      milliseconds: `${precise.format(number)} ${suffix}`,
      ratio: `${precise.format(number * 100)}%`,
      usd: `$${step < 1 && step >= 0.01 && number < 1000 ? number.toFixed(step === 0.025 ? 3 : 2) : short.format(number)}`,
    };
    return { value: number * size, label: number ? (labels[unit] ?? short.format(number)) : "0" };
  });
}

/** Both are in seconds. Midnight is named by its day, so that no label is long enough to touch the next. */
export function timeTick(time: number, step: number): string {
  const date = new Date(time * 1000);
  if (step >= 28 * 86_400) return month.format(date);
  if (step >= 86_400 || exactClock.format(date) === "00:00:00") return day.format(date);
  return (step < 60 ? exactClock : clock).format(date);
}

export function periodName({ since, until }: { since: string; until: string }): string {
  const [from, to] = [new Date(since), new Date(until)];
  const last = day.format(to.getTime() - 1);
  if (clock.format(from) === "00:00" && clock.format(to) === "00:00")
    return day.format(from) === last ? last : `${day.format(from)} – ${last}`;
  const end = day.format(from) === last ? clock.format(to) : `${day.format(to)}, ${clock.format(to)}`;
  return `${day.format(from)}, ${clock.format(from)} – ${end}`;
}

/** How far `now` is above or below `before`: in points for a ratio, and else in percent. */
export function change(now: number, before: number, unit: Unit): string {
  if (unit === "ratio") return percent(Math.abs(now - before)).replace("%", " pp");
  if (!before) return amount(Math.abs(now), unit);
  const share = Math.abs((now - before) / before);
  return share >= 9
    ? `${short.format(now / before)}×`
    : `${Number((share * 100).toFixed(share < 0.1 ? 1 : 0))}%`;
}
