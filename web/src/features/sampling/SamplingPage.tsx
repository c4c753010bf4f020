import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { getRouteApi, Link } from "@tanstack/react-router";
import { AreaPage } from "../../app/AreaPage";
import { bytes, count, duration } from "../../lib/format";
import { Fact, Section } from "../../ui/layout";
import { Badge, Notice } from "../../ui/marks";
import { NextPage } from "../../ui/paging";
import { Loaded } from "../../ui/states";
import { Time } from "../../ui/Time";
import { PolicyForm } from "./PolicyForm";
import { type Sampling, samplingQueries } from "./queries";
import { DecidedRuns, Reasons } from "./tables";
import "../privacy/privacy.css";
import "./sampling.css";

const route = getRouteApi("/settings/sampling");

function Standing({ state: { enabled, applies_from } }: { state: Sampling }) {
  return (
    <p className="row wrap">
      <Badge tone={enabled ? "accent" : "neutral"}>{enabled ? "On" : "Off"}</Badge>
      {!enabled && "Every run is kept. Preview a policy to turn sampling on."}
      {enabled && !applies_from && "For all stored runs."}
      {applies_from && (
        <span>
          For tasks that began to arrive after <Time at={applies_from} />.
        </span>
      )}
    </p>
  );
}

function Progress({ state }: { state: Sampling }) {
  const { due, in_grace, lag_seconds, next_sweep_at, obstacle, waiting_for } = state.backlog;
  return (
    <>
      <dl className="figures">
        <Fact name="Kept">{count(state.kept_runs)}</Fact>
        <Fact name="Dropped">{count(state.dropped_runs)}</Fact>
        <Fact name="Saved, before compression">{bytes(state.dropped_bytes)}</Fact>
        <Fact name="In the grace period">{state.enabled && count(in_grace)}</Fact>
        <Fact name="Due">{state.enabled && count(due)}</Fact>
        <Fact name="Oldest is due for">{due > 0 && duration(lag_seconds * 1000)}</Fact>
        <Fact name="Next sweep">{next_sweep_at && <Time at={next_sweep_at} />}</Fact>
      </dl>
      {obstacle && <Notice tone="bad">{obstacle} Nothing is dropped meanwhile.</Notice>}
      {waiting_for && due > 0 && (
        <Notice tone="warn">Sampling waits for {waiting_for}. Nothing that is due is dropped before.</Notice>
      )}
    </>
  );
}

function KeptRuns({ state }: { state: Sampling }) {
  const { reason } = route.useSearch();
  const kept = useInfiniteQuery(samplingQueries.kept(reason, state.kept_runs));
  const chosen = state.reasons.find((one) => one.reason === reason);
  const all = (
    <>
      {chosen?.text}.{" "}
      <Link to="/settings/sampling" hash="kept" className="link">
        Show all
      </Link>
    </>
  );
  return (
    <div id="kept">
      <Section title="Kept runs" hint={reason ? all : "The latest decisions first"}>
        <Loaded query={kept}>
          {(runs) => (
            <div className="card">
              <DecidedRuns label="Kept runs" runs={runs} />
            </div>
          )}
        </Loaded>
        <NextPage query={kept} />
      </Section>
    </div>
  );
}

function Sections({ state }: { state: Sampling }) {
  const { enabled, rate, grace_seconds, good_runs, rules } = state;
  return (
    <>
      <Section title="Sampling">
        <p className="muted">
          Tasks that write, escalate, are denied, fail, are slow, or get a finding, a guardrail hit, a review
          or feedback are always kept whole. Only ordinary ones are thinned, and volume, errors, latency and
          cost still count them.
        </p>
        <Standing state={state} />
        <PolicyForm key={state.version} policy={{ enabled, rate, grace_seconds, good_runs, rules }} />
      </Section>
      <Section title="What was kept, and why">
        {(enabled || state.kept_runs + state.dropped_runs > 0) && <Progress state={state} />}
        {state.kept_runs === 0 ? (
          <p className="muted">
            Nothing is kept by sampling yet. While it is on, a task is decided when its grace period has
            ended.
          </p>
        ) : (
          <div className="card">
            <Reasons reasons={state.reasons} linked />
          </div>
        )}
      </Section>
      {state.kept_runs > 0 && <KeptRuns state={state} />}
    </>
  );
}

export function SamplingPage() {
  return (
    <AreaPage area="Settings">
      <Loaded query={useQuery(samplingQueries.state())}>{(state) => <Sections state={state} />}</Loaded>
    </AreaPage>
  );
}
