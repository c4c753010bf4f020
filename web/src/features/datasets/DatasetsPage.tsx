import { useQuery } from "@tanstack/react-query";
import { Link, linkOptions, useNavigate } from "@tanstack/react-router";
import { Plus } from "lucide-react";
import { type FormEvent, useState } from "react";
import { ask } from "../../api/client";
import { count } from "../../lib/format";
import { useRowKeys } from "../../lib/keys";
import { PageHeader } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { Empty, Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { type Dataset, datasetQueries, useDatasetChange, useMayChange } from "./queries";
import "./datasets.css";

const COLUMNS: Column<Dataset>[] = [
  { name: "Name", width: "28%", cell: ({ name }) => <strong className="truncate">{name}</strong> },
  { name: "Description", cell: ({ description }) => <span className="muted">{description}</span> },
  { name: "Cases", width: 90, numeric: true, cell: ({ cases }) => count(cases) },
  { name: "Version", width: 80, numeric: true, cell: ({ version }) => version },
  { name: "Changed", width: 140, cell: ({ changed_at }) => <Time at={changed_at} /> },
];

function NewDataset({ close }: { close: () => void }) {
  const navigate = useNavigate();
  const create = useDatasetChange((form: FormData) =>
    ask<Dataset>("POST", "/datasets", Object.fromEntries(form)),
  );
  function submit(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    create.mutate(new FormData(event.currentTarget), {
      onSuccess: ({ name }) => navigate({ to: "/datasets/$name", params: { name } }),
    });
  }
  return (
    <form className="stack new-dataset" aria-label="New dataset" onSubmit={submit}>
      <div className="row wrap form-line">
        <label className="labelled">
          Name
          {/* biome-ignore lint/a11y/noAutofocus: the form opens on a click, to be typed in */}
          <input className="field" name="name" required maxLength={100} placeholder="refunds" autoFocus />
        </label>
        <label className="labelled grow">
          Description
          <input className="field" name="description" maxLength={2000} />
        </label>
        <button type="submit" className="button primary" disabled={create.isPending}>
          Create
        </button>
        <button type="button" className="button" onClick={close}>
          Cancel
        </button>
      </div>
      {create.error && <Notice tone="bad">{create.error.message}</Notice>}
    </form>
  );
}

export function DatasetsPage() {
  const datasets = useQuery(datasetQueries.all());
  const [isCreating, setCreating] = useState(false);
  const mayChange = useMayChange();
  useRowKeys();
  return (
    <>
      <PageHeader title="Datasets">
        {mayChange && (
          <button type="button" className="button push" onClick={() => setCreating(true)}>
            <Plus /> New dataset
          </button>
        )}
      </PageHeader>
      {isCreating && <NewDataset close={() => setCreating(false)} />}
      <div className="scroll dataset-table">
        <Loaded query={datasets}>
          {({ items }) =>
            items.length ? (
              <Table
                label="Datasets"
                columns={COLUMNS}
                rows={items}
                rowKey={({ id }) => id}
                link={({ name }) => linkOptions({ to: "/datasets/$name", params: { name } })}
              />
            ) : (
              <Empty title="No dataset yet">
                <p>
                  A dataset holds the cases that a release must pass. Make a case of{" "}
                  <Link to="/" className="link">
                    a run that went wrong
                  </Link>
                  , or start a dataset and import a CSV or JSON Lines file.
                </p>
                {mayChange && !isCreating && (
                  <button type="button" className="button primary" onClick={() => setCreating(true)}>
                    Start a dataset
                  </button>
                )}
              </Empty>
            )
          }
        </Loaded>
      </div>
    </>
  );
}
