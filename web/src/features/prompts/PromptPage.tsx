import { useQuery } from "@tanstack/react-query";
import { getRouteApi, Link, useNavigate } from "@tanstack/react-router";
import { Archive, ArchiveRestore, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { ApiError, ask } from "../../api/client";
import { useKeys, useRowKeys } from "../../lib/keys";
import { EditDescription } from "../../ui/EditDescription";
import { PageHeader } from "../../ui/layout";
import { Badge, Notice } from "../../ui/marks";
import { ErrorState, Loaded, Loading } from "../../ui/states";
import { Comparing } from "./Comparing";
import { type Draft, draftOf, EMPTY_DRAFT } from "./content";
import { Editing } from "./Editing";
import { Labels } from "./Labels";
import { Monitor } from "./Monitor";
import { useMayChange, usePeriod } from "./parts";
import { type Prompt, promptPath, promptQueries, usePromptChange } from "./queries";
import { Usage } from "./Usage";
import { useKeptDraft } from "./useKeptDraft";
import { Versions } from "./Versions";

const route = getRouteApi("/prompts/$name");

function Header({ prompt }: { prompt: Prompt }) {
  const { name, description, archived } = prompt;
  const navigate = useNavigate();
  const update = usePromptChange((changed: Partial<Prompt>) => ask("PATCH", promptPath(name), changed));
  const removal = usePromptChange(async () => {
    await ask("DELETE", promptPath(name));
    await navigate({ to: "/prompts" });
  });
  const mayChange = useMayChange();
  const error = update.error ?? removal.error;

  const tools = [
    {
      verb: archived ? "Bring it back from the archive" : "Archive the prompt",
      Icon: archived ? ArchiveRestore : Archive,
      act: () => update.mutate({ archived: !archived }),
    },
    {
      verb: "Delete the prompt",
      Icon: Trash2,
      act: () => confirm(`Delete ${name} and all its versions for good?`) && removal.mutate(null),
    },
  ];
  return (
    <>
      <PageHeader title={name}>
        {archived && <Badge title="Applications still get it, and it cannot be changed">Archived</Badge>}
        <span className="faint truncate grow" title={description}>
          {description}
        </span>
        {mayChange && <EditDescription path={promptPath(name)} description={description} />}
        {mayChange &&
          tools.map(({ verb, Icon, act }) => (
            <button
              key={verb}
              type="button"
              className="icon-button"
              title={verb}
              aria-label={verb}
              onClick={act}
            >
              <Icon />
            </button>
          ))}
      </PageHeader>
      {error && (
        <div className="toolbar">
          <Notice tone="bad">{error.message}</Notice>
        </div>
      )}
    </>
  );
}

function Tab({ view, shown, children }: { view?: string; shown?: string; children: ReactNode }) {
  const { version } = route.useSearch();
  const period = usePeriod();
  const isOfVersion = (one?: string) => one === undefined || one === "edit" || one === "compare";
  const search = { ...period, view, version: isOfVersion(view) && isOfVersion(shown) ? version : undefined };
  return (
    <Link
      from="/prompts/$name"
      search={search}
      activeOptions={{ explicitUndefined: true }}
      aria-current={view === shown ? "page" : undefined}
    >
      {children}
    </Link>
  );
}

function Held({ prompt }: { prompt: Prompt }) {
  const { name } = prompt;
  const search = route.useSearch();
  const navigate = route.useNavigate();
  const mayChange = useMayChange(prompt);
  const views = ["compare", "labels", "usage", "monitor", ...(mayChange ? ["edit"] : [])];
  const view = views.find((one) => one === search.view);
  const version = useQuery({
    ...promptQueries.version(name, search.version ?? prompt.latest_version),
    enabled: view !== "monitor",
  });
  const start = version.data ? { ...draftOf(version.data), from: version.data.version } : EMPTY_DRAFT;
  const kept = useKeptDraft<Draft>(`prompt ${name}`, start);
  useKeys({ e: mayChange && !view ? () => navigate({ search: { ...search, view: "edit" } }) : undefined });
  return (
    <>
      <Header prompt={prompt} />
      <nav className="tabs" aria-label="Prompt">
        <Tab shown={view}>Versions</Tab>
        {mayChange && (
          <Tab view="edit" shown={view}>
            Edit {kept.isEdited && <Badge tone="warn">Not saved</Badge>}
          </Tab>
        )}
        <Tab view="compare" shown={view}>
          Compare
        </Tab>
        <Tab view="labels" shown={view}>
          Labels
        </Tab>
        <Tab view="usage" shown={view}>
          Usage
        </Tab>
        <Tab view="monitor" shown={view}>
          Monitor
        </Tab>
      </nav>
      {!view && <Versions prompt={prompt} shown={version} />}
      {view === "edit" && <Loaded query={version}>{(one) => <Editing kept={kept} version={one} />}</Loaded>}
      {view === "compare" && (
        <Loaded query={version}>{(one) => <Comparing prompt={prompt} to={one.version} />}</Loaded>
      )}
      {view === "labels" && <Labels prompt={prompt} />}
      {view === "usage" && <Usage name={name} held={prompt} />}
      {view === "monitor" && <Monitor prompt={name} version={search.version} />}
    </>
  );
}

/** Runs may name a prompt that is kept elsewhere, or that this reader may not see. */
function OnlyNamed({ name, refusal, retry }: { name: string; refusal: ApiError; retry: () => void }) {
  const { view, version } = route.useSearch();
  const usage = useQuery(promptQueries.usage(name, {}));
  if (!usage.data?.versions.length) {
    return (
      <>
        <PageHeader title={name} />
        {usage.isPending ? <Loading /> : <ErrorState error={refusal} retry={retry} />}
      </>
    );
  }
  const shown = view === "monitor" ? view : undefined;
  return (
    <>
      <PageHeader title={name}>
        <span className="faint truncate">
          {refusal.status === 403 ? refusal.message : "Runs name this prompt. Butfor does not hold its text."}
        </span>
      </PageHeader>
      <nav className="tabs" aria-label="Prompt">
        <Tab shown={shown}>Usage</Tab>
        <Tab view="monitor" shown={shown}>
          Monitor
        </Tab>
      </nav>
      {shown ? <Monitor prompt={name} version={version} /> : <Usage name={name} />}
    </>
  );
}

export function PromptPage() {
  const { name } = route.useParams();
  const prompt = useQuery(promptQueries.prompt(name));
  useRowKeys();
  if (prompt.error instanceof ApiError && prompt.error.isRefusal) {
    return <OnlyNamed name={name} refusal={prompt.error} retry={prompt.refetch} />;
  }
  return (
    <Loaded query={prompt} title={name}>
      {(held) => <Held key={name} prompt={held} />}
    </Loaded>
  );
}
