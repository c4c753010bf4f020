import { useQuery } from "@tanstack/react-query";
import { useId, useMemo, useState } from "react";
import { Choice, TextField } from "../../ui/fields";
import { Modal } from "../../ui/Modal";
import { Notice } from "../../ui/marks";
import { Loaded } from "../../ui/states";
import { releaseMarks } from "../charts/ChartView";
import { type Chart, catalogueQuery, drawingsQuery, type View } from "../charts/queries";
import { FilterInput } from "../filter/FilterInput";
import { added, replaced } from "./arranging";
import { ChartCard } from "./ChartCard";
import { ChartFields } from "./ChartFields";
import { type Dashboard, type DashboardDraft, useSaving } from "./queries";
import { whyEmpty } from "./wording";

/** A chart that has a place is changed there. Any other is added. */
export interface Editing {
  chart: Chart;
  within?: Dashboard;
  place?: number;
}

interface Props {
  editing: Editing;
  dashboards: Dashboard[];
  shownId: string;
  view: View;
  onSaved: (saved: Dashboard) => void;
  close: () => void;
}

const MOST_CHARACTERS = 100;

export const NEW_CHART: Chart = {
  metrics: ["runs"],
  title: "",
  section: "",
  split: null,
  filter: "",
  percentiles: [],
  evaluator: null,
  style: null,
};

export function ChartEditor({
  editing: { within, place, ...editing },
  dashboards,
  shownId,
  view,
  onSaved,
  close,
}: Props) {
  const own = dashboards.filter(({ may_change }) => may_change);
  const [chart, setChart] = useState(editing.chart);
  const [targetId, setTargetId] = useState((own.find(({ id }) => id === shownId) ?? own[0])?.id ?? "");
  const [newName, setNewName] = useState(own.length ? "" : "My charts");
  const target = within ?? own.find(({ id }) => id === targetId);
  const headings = useId();
  const saving = useSaving();
  const catalogue = useQuery(catalogueQuery).data ?? [];
  const { range, since, until } = view;
  const preview = useQuery(drawingsQuery([{ ...chart, title: "", section: "" }], { range, since, until }));
  const drawing = preview.data?.items[0];
  const releases = preview.data?.releases;
  const marks = useMemo(() => releaseMarks(releases), [releases]);
  const titled = useMemo(
    () => drawing && { ...drawing, chart: { ...drawing.chart, title: chart.title || drawing.chart.title } },
    [drawing, chart.title],
  );

  function save() {
    const draft: DashboardDraft = target ?? { name: newName, charts: [] };
    const charts = place === undefined ? added(draft.charts, chart) : replaced(draft.charts, place, chart);
    saving.mutate({ ...draft, charts }, { onSuccess: onSaved, onSettled: (saved) => saved && close() });
  }

  return (
    <Modal
      title={within ? "Edit chart" : "Add chart"}
      verb="Save"
      width={1000}
      isReady={Boolean(target || newName.trim()) && !saving.isPending}
      error={saving.error}
      submit={save}
      close={close}
    >
      <div className="chart-editor">
        <div className="stack">
          <ChartFields chart={chart} drawn={drawing?.chart} catalogue={catalogue} onChange={setChart} />
          <hr />
          <TextField
            label="Title"
            placeholder={drawing?.chart.title}
            value={chart.title}
            maxLength={MOST_CHARACTERS}
            onChange={(title) => setChart({ ...chart, title })}
          />
          <TextField
            label="Section"
            placeholder="None"
            list={headings}
            value={chart.section}
            maxLength={MOST_CHARACTERS}
            onChange={(section) => setChart({ ...chart, section })}
          />
          <datalist id={headings}>
            {[...new Set(target?.charts.map(({ section }) => section))].map((section) => (
              <option key={section} value={section} />
            ))}
          </datalist>
          {!within && own.length > 0 && (
            <Choice
              label="Dashboard"
              value={targetId}
              options={[...own.map(({ id, name }): [string, string] => [id, name]), ["", "A new one…"]]}
              onChange={setTargetId}
            />
          )}
          {!target && (
            <TextField
              label="Name of the new dashboard"
              value={newName}
              maxLength={MOST_CHARACTERS}
              onChange={setNewName}
            />
          )}
        </div>
        <div className="stack">
          <FilterInput
            label="The chart’s filter"
            example="Only some runs, for example: workflow = refunds"
            filter={chart.filter}
            appliesOnBlur
            onApply={(filter) => setChart({ ...chart, filter })}
          />
          <div aria-busy={preview.isPlaceholderData}>
            <Loaded query={preview}>
              {() =>
                titled &&
                (titled.problem ? (
                  <Notice tone="bad">{titled.problem}</Notice>
                ) : titled.has_data ? (
                  <ChartCard drawing={titled} marks={marks} height={280} />
                ) : (
                  <Notice tone="neutral">Nothing in this period. {whyEmpty(chart.metrics)}</Notice>
                ))
              }
            </Loaded>
          </div>
        </div>
      </div>
    </Modal>
  );
}
