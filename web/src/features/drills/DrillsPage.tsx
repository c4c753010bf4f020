import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { getRouteApi, linkOptions } from "@tanstack/react-router";
import { useState } from "react";
import type { Drill } from "../../api/types";
import { label } from "../../lib/format";
import { PageHeader, Section } from "../../ui/layout";
import { NextPage } from "../../ui/paging";
import { Segmented } from "../../ui/Segmented";
import { Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { DEFAULT_MINUTES, TargetField } from "./fields";
import { createDrill, drillsQuery, scoreboardQuery } from "./queries";
import { Outcome } from "./Result";
import { Scores } from "./Scores";
import { Start } from "./Start";
import { clock } from "./vocabulary";

const route = getRouteApi("/drills");

const SOURCES: { value: Drill["source"]; label: string }[] = [
  { value: "generated", label: "Generated" },
  { value: "reviewed", label: "Reviewed" },
];

const COLUMNS: Column<Drill>[] = [
  {
    name: "Symptom",
    cell: ({ symptom }) => <span className="truncate">{symptom ?? "Shown when the clock starts"}</span>,
  },
  { name: "Source", width: 96, cell: ({ source }) => label(source) },
  { name: "Participant", width: 130, cell: ({ participant }) => participant },
  { name: "Result", width: 104, cell: (drill) => <Outcome drill={drill} /> },
  { name: "Time", width: 72, numeric: true, cell: (drill) => drill.result && clock(drill.elapsed_seconds) },
  { name: "Set", width: 148, cell: ({ created_at }) => <Time at={created_at} /> },
];

function NewDrill() {
  const [source, setSource] = useState<Drill["source"]>("generated");
  const [minutes, setMinutes] = useState(DEFAULT_MINUTES);
  return (
    <Section title="Could you explain it from the record alone?">
      <p className="muted">
        You get one complaint and no explanation. Name the component at fault, who or what allowed it, and the
        final state, before the time is up.
      </p>
      <Start drill={() => createDrill({ source, target_seconds: Number(minutes) * 60 })}>
        <div className="labelled">
          Source
          <Segmented label="Source" options={SOURCES} value={source} onChoose={setSource} />
        </div>
        <TargetField value={minutes} onChange={setMinutes} />
      </Start>
      <p className="faint small">
        {source === "generated"
          ? "Butfor makes up a day of runs with one fault in it, apart from your own runs."
          : "Butfor picks a run that someone marked bad. To choose one for a colleague, use “Set a drill” on its page."}
      </p>
    </Section>
  );
}

export function DrillsPage() {
  const { source } = route.useSearch();
  const navigate = route.useNavigate();
  const board = useQuery(scoreboardQuery(source));
  const drills = useInfiniteQuery(drillsQuery);
  return (
    <>
      <PageHeader title="Drills" />
      <div className="scroll">
        <div className="sheet">
          <NewDrill />
          <Section
            title="Scoreboard"
            hint={
              <Segmented
                label="Drills counted"
                options={[{ value: "", label: "All" }, ...SOURCES]}
                value={source ?? ""}
                onChoose={(chosen) => navigate({ search: { source: chosen || undefined }, replace: true })}
              />
            }
          >
            <Loaded query={board}>{(loaded) => <Scores board={loaded} />}</Loaded>
          </Section>
          {board.data && (
            <Loaded query={drills}>
              {(rows) =>
                rows.length > 0 && (
                  <Section title="All drills">
                    <div className="card">
                      <Table
                        label="Drills"
                        columns={COLUMNS}
                        rows={rows}
                        rowKey={({ id }) => id}
                        link={({ id }) => linkOptions({ to: "/drills/$id", params: { id } })}
                      />
                    </div>
                    <NextPage query={drills} />
                  </Section>
                )
              }
            </Loaded>
          )}
        </div>
      </div>
    </>
  );
}
