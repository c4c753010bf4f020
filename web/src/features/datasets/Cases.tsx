import { useInfiniteQuery } from "@tanstack/react-query";
import { getRouteApi, Link, linkOptions } from "@tanstack/react-router";
import { Plus, Search, X } from "lucide-react";
import { useState } from "react";
import { ask } from "../../api/client";
import { useDraft } from "../../lib/hooks";
import { useKeys } from "../../lib/keys";
import { NextPage } from "../../ui/paging";
import { Empty, Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { CaseDetail, Source } from "./CaseDetail";
import { CaseForm } from "./CaseForm";
import { type Case, type Change, type Dataset, datasetPath, datasetQueries, useMayChange } from "./queries";
import { gist } from "./wording";

const route = getRouteApi("/datasets/$name");

export const CASE_COLUMNS: Column<Case>[] = [
  { name: "Case", width: "20%", cell: ({ id }) => <code className="truncate">{id}</code> },
  { name: "Input", cell: ({ input }) => gist(input) },
  {
    name: "Expected",
    cell: ({ expected, criteria_in_words }) =>
      gist(expected) || <span className="muted">{criteria_in_words[0]}</span>,
  },
];
const MORE_COLUMNS: Column<Case>[] = [
  { name: "Criteria", width: 76, numeric: true, cell: ({ criteria }) => criteria.length || "" },
  { name: "From the run", width: 190, cell: (one) => <Source of={one} /> },
];

function NoCases({ mayChange }: { mayChange: boolean }) {
  return (
    <Empty title="No cases">
      <p>Cases come from a file, from runs that someone has reviewed, or from an incident’s explanation.</p>
      {mayChange && (
        <div className="row">
          <Link from="/datasets/$name" search={{ view: "import" }} className="button primary">
            Import a file
          </Link>
          <Link from="/datasets/$name" search={{ view: "runs" }} className="button">
            Add reviewed runs
          </Link>
        </div>
      )}
    </Empty>
  );
}

export function Cases({ dataset }: { dataset: Dataset }) {
  const { name } = dataset;
  const search = route.useSearch();
  const navigate = route.useNavigate();
  const cases = useInfiniteQuery(datasetQueries.cases(dataset, search.q));
  const [sought, setSought] = useDraft(search.q ?? "");
  const [isAdding, setAdding] = useState(false);
  const mayChange = useMayChange() && dataset.version === dataset.latest_version;
  const isOpen = isAdding || Boolean(search.case);

  function open(id?: string) {
    setAdding(false);
    return navigate({ search: { q: search.q, case: id } });
  }
  function close() {
    setAdding(false);
    navigate({ search: { ...search, case: undefined } });
  }
  useKeys({ Escape: search.case ? close : undefined });

  return (
    <div className="split">
      <div className="scroll dataset-table">
        <div className="toolbar">
          <form
            className="field case-search"
            onSubmit={(event) => {
              event.preventDefault();
              navigate({ search: { ...search, q: sought || undefined } });
            }}
          >
            <Search />
            <input
              aria-label="Search the cases"
              placeholder="Search the cases"
              value={sought}
              onChange={(event) => setSought(event.target.value)}
            />
          </form>
          {mayChange && (
            <button type="button" className="button push" onClick={() => open().then(() => setAdding(true))}>
              <Plus /> Add a case
            </button>
          )}
        </div>
        <Loaded query={cases}>
          {(rows) =>
            rows.length ? (
              <>
                <Table
                  label="Cases"
                  columns={isOpen ? CASE_COLUMNS : [...CASE_COLUMNS, ...MORE_COLUMNS]}
                  rows={rows}
                  rowKey={({ id }) => id}
                  link={({ id }) =>
                    linkOptions({ to: "/datasets/$name", params: { name }, search: { ...search, case: id } })
                  }
                />
                <NextPage query={cases} />
              </>
            ) : search.q ? (
              <Empty title="No case holds that" />
            ) : (
              <NoCases mayChange={mayChange} />
            )
          }
        </Loaded>
      </div>
      {isOpen && (
        <aside className="evidence" aria-label="Case">
          <div className="row evidence-bar">
            <code className="small grow truncate">{search.case ?? "New case"}</code>
            <button type="button" className="icon-button" aria-label="Close the case" onClick={close}>
              <X />
            </button>
          </div>
          <div className="scroll case-panel">
            {search.case ? (
              <CaseDetail
                key={search.case}
                name={name}
                id={search.case}
                version={search.version}
                mayChange={mayChange}
                open={open}
              />
            ) : (
              <CaseForm
                hasId
                hasMetadata
                submit="Add the case"
                save={async (parts) =>
                  open((await ask<Change>("POST", `${datasetPath(name)}/cases`, parts)).case_id ?? "")
                }
                cancel={close}
              />
            )}
          </div>
        </aside>
      )}
    </div>
  );
}
