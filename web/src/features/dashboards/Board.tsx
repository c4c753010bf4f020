import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { useMemo, useState } from "react";
import { queries } from "../../api/queries";
import { duration } from "../../lib/format";
import { ALL_TIME } from "../../lib/timeRange";
import { Notice } from "../../ui/marks";
import { Empty, Loaded } from "../../ui/states";
import { releaseMarks } from "../charts/ChartView";
import { type Chart, type Drawings, drawingsQuery, type View } from "../charts/queries";
import { FilterBar, filterMistake } from "../filter/FilterBar";
import { moved, sections } from "./arranging";
import { ChartCard, FoldedChart } from "./ChartCard";
import { type Editing, NEW_CHART } from "./ChartEditor";
import { ChartMenu } from "./ChartMenu";
import { Crowded } from "./Crowded";
import { type Dashboard, useSaving } from "./queries";
import { SplitPicker } from "./SplitPicker";

interface Props {
  dashboard: Dashboard;
  view: View;
  onChange: (change: View) => void;
  onEdit: (editing: Editing) => void;
}

const NOTICEABLE_LAG_SECONDS = 5;
const LONGEST = { ...ALL_TIME, range: "30d" };

function Charts({
  dashboard,
  onChange,
  onEdit,
  drawings,
  isStale,
}: Props & { drawings: Drawings; isStale: boolean }) {
  const { items, releases, lag_seconds } = drawings;
  const marks = useMemo(() => releaseMarks(releases), [releases]);
  const saving = useSaving();
  const [dragged, setDragged] = useState<number>();
  // While the figures of a changed dashboard load, the places on the page are not those in `charts`.
  const mayArrange = dashboard.may_change && !isStale && !saving.isPending;
  const save = (charts: Chart[]) => saving.mutate({ ...dashboard, charts });

  function drop(from: number, to: number) {
    setDragged(undefined);
    save(moved(dashboard.charts, from, to));
  }

  function card(place: number) {
    const [drawing, chart] = [items[place], dashboard.charts[place]];
    if (!drawing) return null;
    const menu = chart && (
      <ChartMenu
        drawing={drawing}
        place={place}
        charts={dashboard.charts}
        onCopy={isStale ? undefined : () => onEdit({ chart: { ...chart, section: "" } })}
        onEdit={mayArrange ? () => onEdit({ chart, within: dashboard, place }) : undefined}
        onArrange={mayArrange ? save : undefined}
      />
    );
    const key = `${place} ${drawing.chart.title}`;
    if (isFolded(place)) return <FoldedChart key={key} drawing={drawing} menu={menu} />;
    return (
      <ChartCard
        key={key}
        drawing={drawing}
        marks={marks}
        menu={menu}
        onZoom={onChange}
        onDrag={mayArrange ? (isHeld) => setDragged(isHeld ? place : undefined) : undefined}
        onDrop={dragged === undefined || dragged === place ? undefined : () => drop(dragged, place)}
      />
    );
  }

  function isFolded(place: number): boolean {
    const drawing = items[place];
    return Boolean(drawing && (drawing.problem || !(drawing.has_data || drawing.chart.style === "number")));
  }

  return (
    <div className="board">
      {saving.error && <Notice tone="bad">{saving.error.message}</Notice>}
      {lag_seconds > NOTICEABLE_LAG_SECONDS && (
        <Notice tone="warn">
          The figures trail behind what has arrived by {duration(lag_seconds * 1000)}.
        </Notice>
      )}
      <Crowded drawings={items} onZoom={onChange} />
      {sections(items.map(({ chart }) => chart)).map(({ heading, places }) => {
        const open = places.filter((place) => !isFolded(place));
        const numbers = open.filter((place) => items[place]?.chart.style === "number");
        const plots = open.filter((place) => !numbers.includes(place));
        return (
          <section key={places[0]} className="stack" aria-label={heading || undefined}>
            <h2 className={heading ? "truncate" : "visually-hidden"}>{heading || dashboard.name}</h2>
            {numbers.length > 0 && <div className="board-numbers">{numbers.map(card)}</div>}
            {plots.length > 0 && (
              <div className="board-plots" data-count={plots.length}>
                {plots.map(card)}
              </div>
            )}
            {open.length < places.length && <ul>{places.filter(isFolded).map(card)}</ul>}
          </section>
        );
      })}
    </div>
  );
}

function NoRuns({ view, onChange }: Pick<Props, "view" | "onChange">) {
  if (useQuery(queries.status()).data?.traces === 0)
    return (
      <Empty title="No runs yet">
        <p>Volume, failures, latency, cost and scores are drawn here as soon as an agent sends traces.</p>
        <Link to="/runs" className="button primary">
          Send a first trace
        </Link>
      </Empty>
    );
  return (
    <Empty title={view.filter ? "No runs match in this period" : "No runs in this period"}>
      <p>Choose another period{view.filter && ", or loosen the filter"}.</p>
      {view.range !== LONGEST.range && (
        <button type="button" className="button" onClick={() => onChange(LONGEST)}>
          Show the last 30 days
        </button>
      )}
    </Empty>
  );
}

export function Board(props: Props) {
  const { dashboard, view, onChange, onEdit } = props;
  const query = useQuery(drawingsQuery(dashboard.charts, view));
  const hasNoRuns = (drawings: Drawings) =>
    !dashboard.saved_at && !drawings.items.some((one) => one.has_data);
  return (
    <>
      <FilterBar selection={view} error={query.error} onChange={onChange} bounded>
        <SplitPicker split={view.split} onChoose={(split) => onChange({ split })} />
      </FilterBar>
      {!filterMistake(query.error) && (
        <div className="scroll" aria-busy={query.isPlaceholderData}>
          {query.error && query.data && (
            <Notice tone="warn">These figures could not be refreshed. {query.error.message}</Notice>
          )}
          <Loaded query={query}>
            {(drawings) =>
              !dashboard.charts.length ? (
                <Empty title="This dashboard has no charts yet">
                  <p>Make one, or copy one from the menu of a chart in Overview.</p>
                  <button type="button" className="button" onClick={() => onEdit({ chart: NEW_CHART })}>
                    Add the first chart
                  </button>
                </Empty>
              ) : hasNoRuns(drawings) ? (
                <NoRuns view={view} onChange={onChange} />
              ) : (
                <Charts {...props} drawings={drawings} isStale={query.isPlaceholderData} />
              )
            }
          </Loaded>
        </div>
      )}
    </>
  );
}
