import type { UseInfiniteQueryResult } from "@tanstack/react-query";
import type { LinkOptions } from "@tanstack/react-router";
import type { Selection } from "../../api/queries";
import type { RunGroup } from "../../api/types";
import { cost, count, tokens } from "../../lib/format";
import { useRowKeys } from "../../lib/keys";
import { Snippet } from "../../ui/copy";
import { PageHeader } from "../../ui/layout";
import { NextPage } from "../../ui/paging";
import { Empty, Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { FilterBar, filterMistake } from "../filter/FilterBar";
import { isNarrowed, NothingMatches } from "../runs/RunList";

const TOTALS: Column<RunGroup>[] = [
  {
    name: "Last active",
    width: 140,
    cell: (group) => (
      <span className="muted">
        <Time at={group.last_at} />
      </span>
    ),
  },
  { name: "Runs", width: 64, numeric: true, cell: (group) => count(group.runs) },
  {
    name: "Failed",
    width: 88,
    numeric: true,
    cell: ({ failed }) => <span className={failed ? "bad" : "faint"}>{count(failed)}</span>,
  },
  { name: "Tokens", width: 76, numeric: true, cell: (group) => tokens(group.usage) },
  { name: "Cost", width: 104, numeric: true, cell: (group) => cost(group.usage.cost) },
];

interface Props {
  title: string;
  /** The span attribute that groups the runs, and a value for the example. */
  attribute: [string, string];
  groups: UseInfiniteQueryResult<RunGroup[]>;
  columns: Column<RunGroup>[];
  /** Those that follow the totals. */
  lastColumns?: Column<RunGroup>[];
  link: (group: RunGroup) => LinkOptions;
  selection: Selection;
  onChange: (change: Selection) => void;
}

/** A page of runs grouped by session or by user. */
export function GroupList({
  title,
  attribute: [attribute, example],
  groups,
  columns,
  lastColumns = [],
  link,
  selection,
  onChange,
}: Props) {
  const noun = title.toLowerCase();
  useRowKeys();
  const nothing = isNarrowed(selection) ? (
    <NothingMatches noun={noun} />
  ) : (
    <Empty title={`No ${noun} yet`}>
      <p>
        Runs are grouped here by <code>{attribute}</code>. Set it on any span of a run:
      </p>
      <Snippet
        code={`from opentelemetry import trace\n\ntrace.get_current_span().set_attribute("${attribute}", "${example}")`}
      />
    </Empty>
  );
  return (
    <>
      <PageHeader title={title} />
      <FilterBar selection={selection} error={groups.error} onChange={onChange} />
      {!filterMistake(groups.error) && (
        <div className="scroll" aria-busy={groups.isPlaceholderData}>
          <Loaded query={groups}>
            {(rows) =>
              rows.length ? (
                <Table
                  label={title}
                  columns={[...columns, ...TOTALS, ...lastColumns]}
                  rows={rows}
                  rowKey={({ id }) => id}
                  link={link}
                />
              ) : (
                nothing
              )
            }
          </Loaded>
          <NextPage query={groups} />
        </div>
      )}
    </>
  );
}
