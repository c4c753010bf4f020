import { useQuery } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import { RefreshCw, X } from "lucide-react";
import { count } from "../../lib/format";
import { PageHeader, Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { Empty, Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { RangePicker } from "../filter/RangePicker";
import { ExporterSnippet } from "../runs/FirstRun";
import { Findings } from "./Findings";
import { type Checkup, checkupQuery, isOpen, type WorkflowCheckup } from "./queries";
import "./doctor.css";

const route = getRouteApi("/doctor");

function columns(chosen: WorkflowCheckup): Column<WorkflowCheckup>[] {
  return [
    {
      name: "Workflow",
      cell: (one) => (
        <span className="truncate" data-chosen={one === chosen}>
          {one.workflow}
        </span>
      ),
    },
    { name: "Runs examined", width: 130, numeric: true, cell: ({ runs }) => count(runs) },
    {
      name: "Open questions",
      width: 130,
      numeric: true,
      cell: ({ answers }) => count(answers.filter(isOpen).length),
    },
    {
      name: "The first of them",
      cell: ({ answers }) => answers.find(isOpen)?.text ?? <span className="good">All are answered</span>,
    },
  ];
}

function Report({ checkup, first }: { checkup: Checkup; first: WorkflowCheckup }) {
  const search = route.useSearch();
  const chosen = checkup.workflows.find(({ workflow }) => workflow === search.workflow) ?? first;
  return (
    <div className="sheet">
      <Section
        title="Could someone who did not build the agent explain a failure from its traces?"
        hint={`From at most the ${checkup.sample} newest runs of each workflow`}
      >
        {checkup.notes.length > 0 && <Notice tone="neutral">{checkup.notes.join(" ")}</Notice>}
        <div className="card doctor-workflows">
          <Table
            label="Workflows"
            columns={columns(chosen)}
            rows={checkup.workflows}
            rowKey={({ workflow }) => workflow}
            link={({ workflow }) => ({ to: "/doctor", search: { ...search, workflow } })}
          />
        </div>
      </Section>
      <Findings checkup={chosen} />
    </div>
  );
}

function NoRuns({ notes, isNarrowed }: { notes: string[]; isNarrowed: boolean }) {
  return (
    <Empty title={isNarrowed ? "No run matches" : "There is no run to examine"}>
      <p>
        This page says which questions each workflow's traces cannot answer, and what would mend that.{" "}
        {notes.join(" ")}
      </p>
      {!isNarrowed && <ExporterSnippet />}
    </Empty>
  );
}

export function DoctorPage() {
  const search = route.useSearch();
  const navigate = route.useNavigate();
  const { filter, range, since, until } = search;
  const query = useQuery(checkupQuery({ filter, range, since, until }));
  return (
    <>
      <PageHeader title="Doctor">
        <span className="push" />
        {filter && (
          <button
            type="button"
            className="button doctor-filter"
            title="Examine all runs"
            onClick={() => navigate({ search: { workflow: search.workflow, range, since, until } })}
          >
            <code className="truncate">{filter}</code> <X />
          </button>
        )}
        <RangePicker time={search} onChoose={(time) => navigate({ search: { ...search, ...time } })} />
        <button type="button" className="button" disabled={query.isFetching} onClick={() => query.refetch()}>
          <RefreshCw /> Examine again
        </button>
      </PageHeader>
      <div className="scroll" aria-busy={query.isFetching && query.data !== undefined}>
        <Loaded query={query}>
          {(checkup) =>
            checkup.workflows[0] ? (
              <Report checkup={checkup} first={checkup.workflows[0]} />
            ) : (
              <NoRuns notes={checkup.notes} isNarrowed={Boolean(filter || range || since || until)} />
            )
          }
        </Loaded>
      </div>
    </>
  );
}
