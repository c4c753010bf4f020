import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { Link, useNavigate } from "@tanstack/react-router";
import { Fragment, useState } from "react";
import { count, shortId } from "../../lib/format";
import { Section } from "../../ui/layout";
import { NextPage } from "../../ui/paging";
import { Segmented } from "../../ui/Segmented";
import { Loaded } from "../../ui/states";
import { Text } from "../../ui/Text";
import { Choice, JudgeSaid } from "./parts";
import { calibrationQueries, type LabelledRun, type RunChoice, type Version } from "./queries";
import { RunToLabel } from "./RunToLabel";

function Reading({ run }: { run: LabelledRun }) {
  const [isOpen, setOpen] = useState(false);
  const trajectory = useQuery({ ...calibrationQueries.trajectory(run.trace_id), enabled: isOpen });
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary className="faint small" data-stop>
        Read the run
      </summary>
      {isOpen && <Loaded query={trajectory}>{(loaded) => <RunToLabel queued={run} run={loaded} />}</Loaded>}
    </details>
  );
}

function Run({ run }: { run: LabelledRun }) {
  return (
    <li className="card-row labelled-run">
      <Link
        to="/runs/$traceId"
        params={{ traceId: run.trace_id }}
        search={{ span: run.span_id ?? undefined }}
        className="link"
      >
        <code>{shortId(run.trace_id)}</code>
      </Link>
      <dl className="sayings">
        {run.labels.map(({ labeller, label, note }, index) => (
          <Fragment key={index}>
            <dt className="truncate" title={labeller}>
              {labeller}
            </dt>
            <dd className="said">
              <Choice choice={label ?? ""} /> <Text text={note} limit={400} />
            </dd>
          </Fragment>
        ))}
        <dt>The judge</dt>
        <dd>
          <JudgeSaid answer={run.judge} />
        </dd>
      </dl>
      <Reading run={run} />
    </li>
  );
}

export function LabelledRuns({
  name,
  version,
  chosen,
}: {
  name: string;
  version: Version;
  chosen: RunChoice;
}) {
  const navigate = useNavigate();
  const runs = useInfiniteQuery(calibrationQueries.runs(name, version, chosen));
  const { compared, agreed } = version.agreement;
  const isCell = chosen.people && chosen.judge;
  return (
    <Section title="Runs" hint={isCell && `People said ${chosen.people}, and the judge ${chosen.judge}`}>
      <div className="matrix-frame">
        <Segmented
          label="Which runs"
          value={isCell ? null : (chosen.show ?? "disagreements")}
          options={[
            { value: "disagreements", label: `Disagreements ${count(compared - agreed)}` },
            { value: "unscored", label: `Could not score ${count(version.unscored)}` },
            { value: "tied", label: `Split ${count(version.tied)}` },
            { value: "all", label: "All" },
          ]}
          onChoose={(show) =>
            navigate({
              to: ".",
              search: (search) => ({ ...search, show, people: undefined, judge: undefined }),
            })
          }
        />
      </div>
      <Loaded query={runs}>
        {(found) =>
          found.length ? (
            <ul className="card">
              {found.map((run) => (
                <Run key={`${run.trace_id}${run.span_id}`} run={run} />
              ))}
            </ul>
          ) : (
            <p className="faint">There are none.</p>
          )
        }
      </Loaded>
      <NextPage query={runs} />
    </Section>
  );
}
