import { Link, useNavigate, useSearch } from "@tanstack/react-router";
import type { ReactNode } from "react";
import type { TimeRange } from "../../lib/timeRange";
import { Badge } from "../../ui/marks";
import { RangePicker } from "../filter/RangePicker";
import { useMay } from "../people/me";
import type { Prompt } from "./queries";
import "./prompts.css";

export const PRODUCTION = "production";

export function useMayChange(prompt?: Prompt): boolean {
  return useMay("configure", "content") && !prompt?.archived;
}

export function usePeriod(): TimeRange {
  const { range, since, until } = useSearch({ strict: false });
  return { range, since, until };
}

export function PeriodPicker() {
  const navigate = useNavigate();
  const choose = (time: TimeRange) => navigate({ to: ".", search: (search) => ({ ...search, ...time }) });
  return <RangePicker time={usePeriod()} onChoose={choose} />;
}

export function LabelBadge({ label, version }: { label: string; version?: number }) {
  return (
    <Badge tone={label === PRODUCTION ? "accent" : "neutral"}>
      {label}
      {version !== undefined && <span className="number"> v{version}</span>}
    </Badge>
  );
}

/** "v3". A version that runs name may be any text. */
export function versionName(version: string | number): string {
  return /^\d+$/.test(String(version)) ? `v${version}` : String(version);
}

export function VersionLink({ name, version }: { name: string; version: string | number }) {
  const search = /^\d+$/.test(String(version)) ? { version: String(version) } : { view: "usage" };
  return (
    <Link to="/prompts/$name" params={{ name }} search={search} className="link truncate">
      {versionName(version)}
    </Link>
  );
}

export function RunsLink({
  filter,
  order,
  children,
}: {
  filter: string;
  order?: string;
  children: ReactNode;
}) {
  return (
    <Link to="/runs" search={{ filter, order, ...usePeriod() }} className="link">
      {children}
    </Link>
  );
}
