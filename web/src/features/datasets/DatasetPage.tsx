import { useQuery } from "@tanstack/react-query";
import { getRouteApi, Link, useNavigate } from "@tanstack/react-router";
import { FlaskConical, Trash2 } from "lucide-react";
import { ask } from "../../api/client";
import { plural } from "../../lib/format";
import { useRowKeys } from "../../lib/keys";
import { EditDescription } from "../../ui/EditDescription";
import { PageHeader } from "../../ui/layout";
import { Badge, Notice } from "../../ui/marks";
import { Loaded } from "../../ui/states";
import { useMay } from "../people/me";
import { Cases } from "./Cases";
import { Export } from "./Export";
import { Import } from "./Import";
import { type Dataset, datasetPath, datasetQueries, useDatasetChange, useMayChange } from "./queries";
import { ReviewedRuns } from "./ReviewedRuns";
import { Versions } from "./Versions";
import "./datasets.css";

const route = getRouteApi("/datasets/$name");

const VIEWS = [
  { view: undefined, name: "Cases", Shown: Cases, changes: false },
  { view: "versions", name: "Versions", Shown: Versions, changes: false },
  { view: "import", name: "Import", Shown: Import, changes: true },
  { view: "runs", name: "Add runs", Shown: ReviewedRuns, changes: true },
  { view: "export", name: "Export", Shown: Export, changes: false },
];

function Header({ dataset }: { dataset: Dataset }) {
  const { name, description, version, cases } = dataset;
  const navigate = useNavigate();
  const removal = useDatasetChange(async () => {
    await ask("DELETE", datasetPath(name));
    await navigate({ to: "/datasets" });
  });

  return (
    <PageHeader title={name}>
      <Badge>Version {version}</Badge>
      <span className="faint truncate dataset-about" title={description}>
        {[plural(cases, "case"), description].filter(Boolean).join(" · ")}
      </span>
      {useMayChange() && <EditDescription path={datasetPath(name)} description={description} />}
      {removal.error && (
        <span className="bad small" role="alert">
          {removal.error.message}
        </span>
      )}
      <Link to="/experiments" search={{ dataset: name }} className="button push" aria-label="Experiments">
        <FlaskConical /> <span className="dataset-wide">Experiments</span>
      </Link>
      {useMay("configure") && (
        <button
          type="button"
          className="icon-button"
          aria-label="Delete the dataset"
          title="Delete the dataset"
          onClick={() => confirm(`Delete ${name} and all its versions for good?`) && removal.mutate(null)}
        >
          <Trash2 />
        </button>
      )}
    </PageHeader>
  );
}

function EarlierVersion({ dataset: { name, version, latest_version } }: { dataset: Dataset }) {
  const navigate = route.useNavigate();
  const restore = useDatasetChange(async () => {
    await ask("POST", `${datasetPath(name)}/restorations`, { version });
    await navigate({ search: (search) => ({ view: search.view }) });
  });
  return (
    <div className="toolbar earlier-version">
      <Notice tone={restore.error ? "bad" : "accent"}>
        <div className="row wrap">
          <span className="grow">
            {restore.error?.message ?? `This is version ${version} of ${latest_version}, as it was then.`}
          </span>
          <Link from="/datasets/$name" search={({ view }) => ({ view })} className="link">
            Go to the latest
          </Link>
          {useMayChange() && (
            <button type="button" className="button" disabled={restore.isPending} onClick={restore.mutate}>
              Restore as a new version
            </button>
          )}
        </div>
      </Notice>
    </div>
  );
}

export function DatasetPage() {
  const { name } = route.useParams();
  const { view, version } = route.useSearch();
  const dataset = useQuery(datasetQueries.dataset(name, version));
  const mayChange = useMayChange();
  const views = VIEWS.filter(({ changes }) => mayChange || !changes);
  const Shown = views.find((one) => one.view === view)?.Shown ?? Cases;
  useRowKeys();
  return (
    <Loaded query={dataset} title={name}>
      {(loaded) => (
        <>
          <Header dataset={loaded} />
          <nav className="tabs" aria-label="Dataset">
            {views.map((one) => (
              <Link
                key={one.name}
                from="/datasets/$name"
                search={{ view: one.view, version: one.changes ? undefined : version }}
                activeOptions={{ explicitUndefined: true }}
              >
                {one.name}
              </Link>
            ))}
          </nav>
          {loaded.version < loaded.latest_version && <EarlierVersion dataset={loaded} />}
          <Shown key={loaded.id} dataset={loaded} />
        </>
      )}
    </Loaded>
  );
}
