import { useInfiniteQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import type { Selection } from "../../api/queries";
import { count, plural } from "../../lib/format";
import { Snippet } from "../../ui/copy";
import { Fact, Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { Empty, Loading } from "../../ui/states";
import { Table } from "../../ui/Table";
import type { Spec } from "../scores/queries";
import { Findings, WOULD } from "./Findings";
import { type TriedRun, trialQueries } from "./queries";

const RUNS_AT_A_GO = 1_000;

const GROUPS = [
  {
    known: "bad",
    name: "Known bad",
    title: "In runs known to be bad",
    hint: "Check that it is the step at fault",
  },
  { known: "good", name: "Known good", title: "In runs known to be good", hint: "Likely false alarms" },
  {
    known: "neither",
    name: "Not known",
    title: "In other runs",
    hint: "False alarms, or faults that nobody has noticed",
  },
] as const;

const acts = ({ result }: TriedRun) => result.failed > 0;
const lacks = ({ result }: TriedRun) => result.unjudged > 0 || result.gap !== null;

function sum(runs: TriedRun[], of: (result: TriedRun["result"]) => number | undefined): number {
  return runs.reduce((total, { result }) => total + (of(result) ?? 0), 0);
}

function FalseAlarms({ runs, spec }: { runs: TriedRun[]; spec: Spec }) {
  const good = runs.filter(({ run }) => run.known_as === "good");
  const alarms = good.filter(acts).length;
  const trustsNothing = spec.type === "untrusted_target" && !spec.trusted && !spec.trust_fields;
  return (
    alarms > 0 && (
      <Notice tone="warn">
        It would act in {count(alarms)} of {plural(good.length, "run")} known to be good.
        {trustsNothing &&
          " So far it trusts only the user's words. Tick “Trust fields”, or name under “Trusted” the fields that an outsider cannot write."}
      </Notice>
    )
  );
}

/** The form fills a laptop's screen, so the result would else appear out of sight. */
function reveal(result: HTMLElement | null) {
  result?.scrollIntoView({ block: "nearest" });
  if (document.activeElement === document.body) result?.focus({ preventScroll: true });
}

function Totals({ runs }: { runs: TriedRun[] }) {
  const subjects = sum(runs, ({ passed, failed, unjudged }) => passed + failed + unjudged);
  const incidents = new Set(runs.filter(acts).flatMap(({ run }) => run.incident_id ?? []));
  const actions = Object.entries(WOULD)
    .map(([action, words]) => [words, sum(runs, (result) => result.actions[action])] as const)
    .filter(([, number]) => number > 0);
  const rows = GROUPS.map((group) => ({
    ...group,
    runs: runs.filter(({ run }) => run.known_as === group.known),
  }));
  const column = (name: string, is: (run: TriedRun) => boolean) => ({
    name,
    numeric: true,
    cell: (row: (typeof rows)[number]) => count(row.runs.filter(is).length),
  });
  return (
    <>
      <dl className="figures">
        <Fact name="Runs">{count(runs.length)}</Fact>
        <Fact name="Values examined">{count(subjects)}</Fact>
        <Fact name="Passed">{count(sum(runs, ({ passed }) => passed))}</Fact>
        {actions.map(([words, number]) => (
          <Fact key={words} name={`Would be ${words}`}>
            <span className="bad">{count(number)}</span>
          </Fact>
        ))}
        <Fact name="Could not judge">{count(sum(runs, ({ unjudged }) => unjudged))}</Fact>
        <Fact name="Incidents it would act in">{count(incidents.size)}</Fact>
      </dl>
      {subjects === 0 && (
        <Notice tone="warn">It applies to nothing in these runs, so this shows nothing about it.</Notice>
      )}
      <div className="card">
        <Table
          label="Runs by what is known of them"
          rows={rows}
          rowKey={({ known }) => known}
          columns={[
            { name: "Runs", cell: ({ name }) => name },
            column("All", () => true),
            column("Would act", acts),
            column("Could not judge", (run) => !acts(run) && lacks(run)),
          ]}
        />
      </div>
    </>
  );
}

export function Trial({ spec, selection }: { spec: Spec; selection: Selection }) {
  const { data, error, hasNextPage, isFetching, fetchNextPage, refetch } = useInfiniteQuery(
    trialQueries.trial(spec, selection),
  );
  const [wanted, setWanted] = useState(RUNS_AT_A_GO);
  const runs = data?.pages.flatMap(({ items }) => items) ?? [];
  const goesOn = hasNextPage && runs.length < wanted && !error;
  const pages = data?.pages.length;
  useEffect(() => {
    if (pages && goesOn && !isFetching) fetchNextPage();
  }, [pages, goesOn, isFetching, fetchNextPage]);

  const guardrail = data?.pages[0]?.guardrail;
  const failure = error && (
    <Notice tone="bad">
      {error.message}{" "}
      <button type="button" className="link" onClick={() => (data ? fetchNextPage() : refetch())}>
        Try again
      </button>
    </Notice>
  );
  if (!guardrail) return <div ref={reveal}>{failure || <Loading />}</div>;
  if (!runs.length && !hasNextPage)
    return (
      <Empty title="No run matches">
        <p>A trial needs runs that are over. Send some, or widen the filter and the period.</p>
      </Empty>
    );
  return (
    <>
      <Section title="What it would have done" hint={`Its rule: ${guardrail.demands}`}>
        <div className="stack trial-result" ref={reveal} tabIndex={-1}>
          <FalseAlarms runs={runs} spec={spec} />
          <Totals runs={runs} />
        </div>
        {failure}
        {hasNextPage && !error && (
          <div className="row" role="status">
            <span className="muted">
              {goesOn ? "Going through the runs…" : `These are the newest ${plural(runs.length, "run")}.`}
            </span>
            <button
              type="button"
              className="button"
              onClick={() => setWanted(goesOn ? 0 : runs.length + RUNS_AT_A_GO)}
            >
              {goesOn ? "Stop" : "Go on"}
            </button>
          </div>
        )}
      </Section>
      {GROUPS.map(({ known, title, hint }) => (
        <Findings
          key={known}
          title={title}
          hint={hint}
          outcome="fail"
          runs={runs.filter((one) => acts(one) && one.run.known_as === known)}
        />
      ))}
      <Findings
        title="Could not judge"
        hint="Neither a pass nor a failure"
        outcome="unjudged"
        runs={runs.filter(lacks)}
      />
      {guardrail.snippet && (
        <Section title="Switch it on in shadow mode" hint="It then records its verdicts and stops nothing">
          <Snippet code={guardrail.snippet} />
        </Section>
      )}
    </>
  );
}
