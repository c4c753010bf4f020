import { useQuery, useQueryClient } from "@tanstack/react-query";
import { getRouteApi, Link } from "@tanstack/react-router";
import { type ReactNode, useEffect, useState } from "react";
import { queries } from "../../api/queries";
import { AreaPage } from "../../app/AreaPage";
import { count } from "../../lib/format";
import { useRowKeys } from "../../lib/keys";
import { Segmented } from "../../ui/Segmented";
import { Empty, Loaded, Loading } from "../../ui/states";
import { useMe } from "../people/me";
import { LabelPanel } from "./LabelPanel";
import { WithJudge } from "./parts";
import { calibrationQueries, type Queue, type Take } from "./queries";
import { RunToLabel } from "./RunToLabel";
import { useLabelling } from "./useLabelling";

const route = getRouteApi("/evaluation/queue");

const LABELLER = "butfor.labeller";
const TAKES: Record<Take, string> = { new: "New", second_look: "Second look", skipped: "Skipped" };

function Finished({ queue }: { queue: Queue }) {
  const { evaluator } = queue;
  if (queue.labelled + queue.skipped + queue.second_look + queue.new === 0) {
    return (
      <Empty title="Nothing to label yet">
        <p>The queue holds the runs that this judge was given. A rule gives it live traffic, or history.</p>
        <Link to="/evaluation/rules" search={{ evaluator }} className="button">
          Make a rule
        </Link>
      </Empty>
    );
  }
  return (
    <Empty title="No more runs here">
      <Link to="/evaluation/calibration" search={{ evaluator }} className="button">
        See how the judge compares
      </Link>
    </Empty>
  );
}

function Desk({
  name,
  labeller,
  take,
  tools,
}: {
  name: string;
  labeller: string;
  take: Take;
  tools: ReactNode;
}) {
  const navigate = route.useNavigate();
  const client = useQueryClient();
  const labelling = useLabelling(name, labeller, take);
  const traceId = labelling.current?.trace_id;
  const upcoming = labelling.next?.trace_id;
  const run = useQuery({ ...calibrationQueries.trajectory(traceId ?? ""), enabled: Boolean(traceId) });
  useRowKeys();
  useEffect(() => {
    if (!upcoming) return;
    client.prefetchQuery(calibrationQueries.trajectory(upcoming));
    client.prefetchQuery(queries.conversation(upcoming));
  }, [client, upcoming]);
  useEffect(() => {
    if (traceId) document.querySelector("main .scroll")?.scrollTo(0, 0);
  }, [traceId]);

  const counts = labelling.queue.data;
  const total =
    counts &&
    counts.labelled + counts.skipped + counts.new + (take === "second_look" ? counts.second_look : 0);
  return (
    <>
      <div className="row wrap">
        {tools}
        <Segmented
          label="Which runs"
          value={take}
          options={(Object.keys(TAKES) as Take[]).map((value) => ({
            value,
            label: counts ? `${TAKES[value]} ${count(counts[value])}` : TAKES[value],
          }))}
          onChoose={(chosen) => navigate({ search: { evaluator: name, take: chosen } })}
        />
        {counts && (
          <span className="row push small muted">
            You have labelled {count(counts.labelled)} of {count(total ?? 0)}
            <progress aria-label="Labelled" value={counts.labelled} max={total || 1} />
          </span>
        )}
      </div>
      <Loaded query={labelling.queue}>
        {(queue) => {
          const { current } = labelling;
          return (
            <div className="labelling-desk">
              <LabelPanel queue={queue} labelling={labelling} isRead={Boolean(current && run.data)} />
              {current ? (
                <Loaded query={run}>
                  {(loaded) => <RunToLabel key={traceId} queued={current} run={loaded} />}
                </Loaded>
              ) : labelling.queue.isFetching ? (
                <Loading />
              ) : (
                <Finished queue={queue} />
              )}
            </div>
          );
        }}
      </Loaded>
    </>
  );
}

export function QueuePage() {
  const search = route.useSearch();
  const take = search.take && search.take in TAKES ? (search.take as Take) : "new";
  const { person } = useMe();
  const [labeller, setLabeller] = useState(localStorage.getItem(LABELLER) ?? "");
  const nameField = !person && (
    <input
      className="field"
      aria-label="Your name"
      placeholder="Your name, if others label too"
      size={26}
      maxLength={100}
      defaultValue={labeller}
      onKeyDown={(event) => event.key === "Enter" && event.currentTarget.blur()}
      onBlur={({ target }) => {
        localStorage.setItem(LABELLER, target.value.trim());
        setLabeller(target.value.trim());
      }}
    />
  );
  return (
    <AreaPage area="Evaluation" wide>
      <WithJudge evaluator={search.evaluator}>
        {(name, picker) => (
          <Desk
            key={`${name}\n${take}\n${labeller}`}
            name={name}
            take={take}
            labeller={person ? "" : labeller}
            tools={
              <>
                {picker}
                {nameField}
              </>
            }
          />
        )}
      </WithJudge>
    </AreaPage>
  );
}
