import { Link, linkOptions } from "@tanstack/react-router";
import type { Reply } from "../../api/types";
import { count, percent } from "../../lib/format";
import type { TimeRange } from "../../lib/timeRange";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import type { Source } from "../blast/source";

export type WhatChanged = Reply<"/what-changed">;
type Factor = WhatChanged["factors"][number];
type Trait = Factor["traits"][number];
type Rate = Factor["having"];

const SAME_SHOWN = 5;
const ARTIFACT = /^(artifact|part)\./;
const points = new Intl.NumberFormat("en-US", { signDisplay: "exceptZero", maximumFractionDigits: 1 }).format;

function written({ field, value, present }: Trait): string {
  return `${field} ${present ? "=" : "!="} ${value}`;
}

function sourceOf({ field, value, present }: Trait): Source[] {
  if (present && field === "release") return [{ kind: "release", name: value }];
  const name = field.replace(ARTIFACT, "");
  return present && ARTIFACT.test(field) ? [{ kind: "artifact", name, version: value }] : [];
}

function Name({ factor: { traits, explained_by } }: { factor: Factor }) {
  const [first, ...same] = traits.map(written);
  return (
    <span className="factor-name" data-explained={explained_by.length > 0}>
      <code>{first}</code>
      {same.length > 0 && (
        <span className="muted small" title={same.join("\n")}>
          Same runs: {same.slice(0, SAME_SHOWN).join(", ")}
          {same.length > SAME_SHOWN && ` and ${count(same.length - SAME_SHOWN)} more`}
        </span>
      )}
      {explained_by.length > 0 && (
        <span className="faint small">Explained by {explained_by.join(" and ")}</span>
      )}
    </span>
  );
}

function Interval({ rate, scale, isMarked }: { rate: Rate; scale: number; isMarked: boolean }) {
  const share = rate.failed / rate.runs;
  const along = (value: number) => `${(100 * value) / scale}%`;
  return (
    <div className="rate" data-marked={isMarked}>
      <span className="number">{percent(share)}</span>
      <span className="rate-track">
        <span style={{ left: along(rate.low), width: along(rate.high - rate.low) }} />
        <i style={{ left: along(share) }} />
      </span>
      <span className="faint small number">
        {percent(rate.low)} to {percent(rate.high)}
      </span>
    </div>
  );
}

function ofRuns({ failed, runs }: Rate): string {
  return `${count(failed)} of ${count(runs)}`;
}

function columns(time: TimeRange, scale: number): Column<Factor>[] {
  return [
    { name: "Runs with", wraps: true, cell: (factor) => <Name factor={factor} /> },
    {
      name: "Failed",
      width: 190,
      cell: ({ having, others, failed_filter }) => (
        <div className="factor-pair number">
          <Link to="/runs" search={{ ...time, filter: failed_filter }} className="link">
            {ofRuns(having)} of these
          </Link>
          <span className="muted">{ofRuns(others)} others</span>
        </div>
      ),
    },
    {
      name: "Share that fails, with 95% interval",
      width: 340,
      cell: ({ having, others, explained_by }) => (
        <div className="factor-pair">
          <Interval rate={having} scale={scale} isMarked={!explained_by.length} />
          <Interval rate={others} scale={scale} isMarked={false} />
        </div>
      ),
    },
    {
      name: "Difference",
      width: 130,
      cell: ({ difference, difference_low, difference_high, p_value }) => (
        <div className="factor-pair number" title={`p = ${p_value.toPrecision(1)}, corrected`}>
          <span>{points(100 * difference)} points</span>
          <span className="faint small">
            {points(100 * difference_low)} to {points(100 * difference_high)}
          </span>
        </div>
      ),
    },
    {
      name: "First seen",
      width: 140,
      cell: ({ first_at, traits, filter }) => {
        const isWorkflow = traits[0]?.field === "workflow";
        const [source] = isWorkflow ? [] : traits.flatMap(sourceOf);
        return (
          <div className="factor-pair">
            {first_at && <Time at={first_at} />}
            {isWorkflow && (
              <Link to="/what-changed" search={(asked) => ({ ...asked, filter })} className="link small">
                Look within it
              </Link>
            )}
            {source && (
              <Link to="/blast-radius" search={{ ...source, ...time, filter }} className="link small">
                Blast radius
              </Link>
            )}
          </div>
        );
      },
    },
  ];
}

export function Factors({ factors, time }: { factors: Factor[]; time: TimeRange }) {
  const scale = Math.max(...factors.flatMap(({ having, others }) => [having.high, others.high]));
  return (
    <>
      <Table
        label="Factors"
        columns={columns(time, scale)}
        rows={factors}
        rowKey={({ condition }) => condition}
        link={({ filter }) => linkOptions({ to: "/runs", search: { ...time, filter } })}
      />
      <p className="toolbar faint small">
        Each difference is more than chance would give among this many candidates. That does not make it the
        cause: open a failed run to see its explanation.
      </p>
    </>
  );
}
