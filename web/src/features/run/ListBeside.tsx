import { useInfiniteQuery } from "@tanstack/react-query";
import { Link, linkOptions, useNavigate } from "@tanstack/react-router";
import { ChevronDown, ChevronUp, PanelLeft } from "lucide-react";
import { useState } from "react";
import { queries } from "../../api/queries";
import type { Run } from "../../api/types";
import { useKeys } from "../../lib/keys";
import { NextPage } from "../../ui/paging";
import { Time } from "../../ui/Time";
import { about } from "../runs/about";
import { lastList } from "../runs/lastList";
import { RunIcon } from "../runs/RunTable";
import "./list.css";

const IS_SHOWN = "butfor.listBeside";
const ROOM_FOR_IT = "(width >= 1600px)";

export type List = NonNullable<ReturnType<typeof useListBeside>>;

/** The list from which the run was opened, as it was then. A run that was reached in another way has none. */
export function useListBeside(traceId: string) {
  const query = useInfiniteQuery({ ...queries.runs(lastList.selection), enabled: false });
  const [isShown, setShown] = useState(
    () => (localStorage.getItem(IS_SHOWN) ?? String(matchMedia(ROOM_FOR_IT).matches)) === "true",
  );
  const runs = query.data ?? [];
  const place = runs.findIndex((run) => run.trace_id === traceId);
  if (place < 0 || runs.length < 2) return undefined;

  function toggle() {
    localStorage.setItem(IS_SHOWN, String(!isShown));
    setShown(!isShown);
  }
  return { query, runs, place, isShown, toggle };
}

function inSameTab({ trace_id }: Run) {
  return linkOptions({ to: ".", params: { traceId: trace_id }, search: {} });
}

export function ListButtons({ list: { query, runs, place, isShown, toggle } }: { list: List }) {
  const navigate = useNavigate();

  async function step(by: 1 | -1) {
    const isAtTheEnd = place + by === runs.length && query.hasNextPage;
    const run = (isAtTheEnd ? (await query.fetchNextPage()).data : runs)?.[place + by];
    if (run) navigate(inSameTab(run));
  }

  useKeys({ J: () => step(1), K: () => step(-1) });
  return (
    <span className="row list-buttons">
      <button
        type="button"
        className="icon-button"
        title="Show the list"
        aria-pressed={isShown}
        onClick={toggle}
      >
        <PanelLeft />
      </button>
      <button
        type="button"
        className="icon-button"
        title="Previous run (K)"
        disabled={place === 0}
        onClick={() => step(-1)}
      >
        <ChevronUp />
      </button>
      <button
        type="button"
        className="icon-button"
        title="Next run (J)"
        disabled={place === runs.length - 1 && !query.hasNextPage}
        onClick={() => step(1)}
      >
        <ChevronDown />
      </button>
    </span>
  );
}

function reveal(item: HTMLElement | null) {
  item?.scrollIntoView({ block: "center" });
}

export function ListBeside({ list: { query, runs, place } }: { list: List }) {
  return (
    <nav className="scroll list-beside" aria-label="Runs of the list">
      {runs.map((run, index) => (
        <Link
          key={run.trace_id}
          {...inSameTab(run)}
          data-this={index === place}
          ref={index === place ? reveal : undefined}
        >
          <span className="row">
            <RunIcon run={run} />
            <span className="truncate">{run.workflow}</span>
            <span className="truncate muted small push">{about(run)}</span>
          </span>
          <span className="truncate faint small">{run.input_preview || <Time at={run.started_at} />}</span>
        </Link>
      ))}
      <NextPage query={query} />
    </nav>
  );
}
