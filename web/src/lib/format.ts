const NONE = "–";
const whole = new Intl.NumberFormat("en-US");
const short = new Intl.NumberFormat("en-US", { notation: "compact", maximumFractionDigits: 1 });
const dollars = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
const cents = new Intl.NumberFormat("en-US", {
  style: "currency",
  currency: "USD",
  minimumSignificantDigits: 2,
  maximumSignificantDigits: 2,
});
const clock = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" } as const;
const thisYear = new Intl.DateTimeFormat("en-US", { month: "short", day: "numeric", ...clock });
const anyYear = new Intl.DateTimeFormat("en-US", {
  year: "numeric",
  month: "short",
  day: "numeric",
  ...clock,
});

export function count(value: number): string {
  return whole.format(value);
}

export function compact(value: number): string {
  return value < 10_000 ? count(value) : short.format(value);
}

export function plural(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** Neither 0% nor 100% unless it is exactly that. */
export function percent(share: number | null): string {
  if (share === null) return "–";
  if (share > 0.999 && share < 1) return ">99.9%";
  if (share > 0 && share < 0.0001) return "<0.01%";
  return `${Number((share * 100).toFixed(Math.abs(share) < 0.01 ? 2 : 1))}%`;
}

export function cost(usd: number | null | undefined): string {
  if (usd == null) return NONE;
  return (usd > 0 && usd < 0.1 ? cents : dollars).format(usd);
}

export function duration(ms: number | null): string {
  if (ms === null) return NONE;
  if (ms < 9.95) return `${Number(ms.toFixed(ms < 1 ? 2 : 1))} ms`;
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(ms < 9995 ? 2 : 1)} s`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 1440) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return `${(minutes / 1440).toFixed(1)} d`;
}

export function bytes(value: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), units.length - 1);
  return `${Number((value / 1024 ** power).toFixed(1))} ${units[power]}`;
}

export function moment(time: string | number): string {
  const date = new Date(time);
  return (date.getFullYear() === new Date().getFullYear() ? thisYear : anyYear).format(date);
}

export function tokens(usage: { input_tokens: number; output_tokens: number }): string {
  const total = usage.input_tokens + usage.output_tokens;
  return total ? compact(total) : NONE;
}

export function shortId(id: string): string {
  return id.slice(0, 8);
}

/** "model_error" as "Model error". */
export function label(code: string): string {
  return code.charAt(0).toUpperCase() + code.slice(1).replaceAll("_", " ");
}
