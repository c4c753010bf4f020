import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { getRouteApi, Link } from "@tanstack/react-router";
import { ApiError, get } from "../../api/client";
import { toParameters } from "../../api/queries";
import { count, plural } from "../../lib/format";
import { useRowKeys } from "../../lib/keys";
import type { TimeRange } from "../../lib/timeRange";
import { PageHeader } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { Loaded } from "../../ui/states";
import { FilterBar, filterMistake } from "../filter/FilterBar";
import { FilterInput } from "../filter/FilterInput";
import { Factors, type WhatChanged } from "./Factors";
import "./changes.css";

const route = getRouteApi("/what-changed");

function Answer({ found, filter, time }: { found: WhatChanged; filter?: string; time: TimeRange }) {
  const failed = filter ? `(${filter}) and (${found.failing})` : found.failing;
  return (
    <>
      <div className="stack changes-head">
        <h2 className="prose">{found.summary}</h2>
        <p className="muted">
          <Link to="/runs" search={{ ...time, filter: failed }} className="link">
            {count(found.failed)} of {plural(found.runs, "run")} failed
          </Link>
          . {plural(found.candidates, "candidate")} compared: releases, artifacts, models, tools, tenants and
          attributes.
        </p>
        {found.notes.map((note) => (
          <Notice key={note} tone="warn">
            {note}
          </Notice>
        ))}
      </div>
      {found.factors.length > 0 && <Factors factors={found.factors} time={time} />}
    </>
  );
}

export function WhatChangedPage() {
  const search = route.useSearch();
  const navigate = route.useNavigate();
  const { filter, failing, ...time } = search;
  const query = useQuery({
    queryKey: ["/what-changed", search],
    queryFn: ({ signal }) => get<WhatChanged>("/what-changed", toParameters(search), signal),
    placeholderData: keepPreviousData,
  });
  // Only a mistake in the first filter comes with its position.
  const refusal = query.error instanceof ApiError && query.error.status === 400 ? query.error : undefined;
  useRowKeys();
  return (
    <>
      <PageHeader title="What changed" />
      <div className="changes-question">
        <span className="muted">Among</span>
        <FilterBar
          selection={search}
          error={query.error}
          onChange={(change) => navigate({ search: { ...search, ...change } })}
        />
        <span className="muted">Failing means</span>
        <div className="toolbar">
          <FilterInput
            label="Failing runs"
            example="status = error or review = bad or cause != none"
            filter={failing ?? ""}
            error={failing && !filterMistake(query.error) ? refusal : undefined}
            onApply={(text) => navigate({ search: { ...search, failing: text || undefined } })}
          />
        </div>
      </div>
      {!filterMistake(query.error) && !(failing && refusal) && (
        <div className="scroll" aria-busy={query.isPlaceholderData}>
          <Loaded query={query}>{(found) => <Answer found={found} filter={filter} time={time} />}</Loaded>
        </div>
      )}
    </>
  );
}
