import { useQuery } from "@tanstack/react-query";
import { getRouteApi, Link } from "@tanstack/react-router";
import { Copy, Ellipsis, FolderPlus, Pencil, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { RANGES } from "../../lib/timeRange";
import { PageHeader } from "../../ui/layout";
import { Menu, MenuItem } from "../../ui/Menu";
import { Notice } from "../../ui/marks";
import { Empty, Loaded } from "../../ui/states";
import type { View } from "../charts/queries";
import { PrivateMark } from "../filter/saved";
import { Board } from "./Board";
import { ChartEditor, type Editing, NEW_CHART } from "./ChartEditor";
import { DashboardForm } from "./DashboardForm";
import { BUILT_IN, type DashboardDraft, dashboardsQuery, useDeleting } from "./queries";
import { PAGE_SPLITS } from "./wording";
import "./dashboards.css";

const route = getRouteApi("/dashboards");

export function DashboardsPage() {
  const { id = BUILT_IN, ...search } = route.useSearch();
  const navigate = route.useNavigate();
  const query = useQuery(dashboardsQuery);
  const deleting = useDeleting();
  const [editing, setEditing] = useState<Editing>();
  const [naming, setNaming] = useState<DashboardDraft>();
  const all = query.data?.items ?? [];
  const dashboard = all.find((one) => one.id === id);
  const split = PAGE_SPLITS.find((one) => one === search.split);
  const view: View = {
    ...search,
    split,
    range:
      RANGES.find((one) => one.id === search.range)?.id ?? (search.since || search.until ? undefined : "24h"),
  };
  const change = (changes: View & { id?: string }) => navigate({ search: (old) => ({ ...old, ...changes }) });

  function deleteDashboard() {
    if (confirm(`Delete the dashboard “${dashboard?.name}” and its charts?`))
      deleting.mutate(id, { onSuccess: () => change({ id: undefined }) });
  }

  return (
    <>
      <PageHeader title="Dashboards">
        <nav className="tabs" aria-label="Dashboards">
          {all.map((one) => (
            <Link
              key={one.id}
              to="/dashboards"
              search={{ ...search, id: one.id === BUILT_IN ? undefined : one.id }}
              activeOptions={{ explicitUndefined: true }}
            >
              {one.name} <PrivateMark shared={one.shared} />
            </Link>
          ))}
        </nav>
        <button type="button" className="button" onClick={() => setEditing({ chart: NEW_CHART })}>
          <Plus className="faint" /> Add chart
        </button>
        <Menu label="Dashboard actions" className="button" face={<Ellipsis />}>
          <MenuItem onChoose={() => setNaming({ name: "", charts: [] })}>
            <FolderPlus /> New dashboard
          </MenuItem>
          {dashboard && (
            <MenuItem
              onChoose={() => setNaming({ name: `${dashboard.name} copy`, charts: dashboard.charts })}
            >
              <Copy /> Save a copy
            </MenuItem>
          )}
          {dashboard?.may_change && (
            <>
              <MenuItem onChoose={() => setNaming(dashboard)}>
                <Pencil /> Rename or share
              </MenuItem>
              <MenuItem onChoose={deleteDashboard}>
                <Trash2 /> Delete dashboard
              </MenuItem>
            </>
          )}
        </Menu>
      </PageHeader>
      {deleting.error && <Notice tone="bad">{deleting.error.message}</Notice>}
      <Loaded query={query}>
        {() =>
          dashboard ? (
            <Board key={id} dashboard={dashboard} view={view} onChange={change} onEdit={setEditing} />
          ) : (
            <Empty title="There is no such dashboard">
              <p>It was deleted, or it is someone’s private one.</p>
              <Link to="/dashboards" className="button">
                Open the overview
              </Link>
            </Empty>
          )
        }
      </Loaded>
      {editing && (
        <ChartEditor
          editing={editing}
          dashboards={all}
          shownId={id}
          view={view}
          onSaved={(saved) => saved.id !== id && change({ id: saved.id })}
          close={() => setEditing(undefined)}
        />
      )}
      {naming && (
        <DashboardForm
          draft={naming}
          onSaved={(saved) => change({ id: saved.id })}
          close={() => setNaming(undefined)}
        />
      )}
    </>
  );
}
