import { useMutation } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { useState } from "react";
import { patch, post, remove } from "../../api/client";
import { useChange } from "../../api/queries";
import type { Schema } from "../../api/types";
import { count, duration, plural } from "../../lib/format";
import { period, UNIT_SECONDS } from "../../lib/period";
import { Fact } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { Time } from "../../ui/Time";
import { useMe } from "../people/me";
import { BackendForm } from "./BackendForm";
import { StateBadge } from "./marks";
import { type Backend, backendPath, CONTENT } from "./queries";

function Troubles({ backend }: { backend: Backend }) {
  const { failure, stalled_since, retry_at, loss, lost_at, oldest_skipped_at } = backend;
  return (
    <>
      {failure && (
        <Notice tone="bad">
          <p className="prose">{failure}</p>
          {stalled_since && (
            <p className="muted small">
              Nothing has gone since <Time at={stalled_since} />.{" "}
              {retry_at && backend.backlog_spans > 0 && (
                <>
                  The next try is at <Time at={retry_at} />.
                </>
              )}
            </p>
          )}
        </Notice>
      )}
      {loss && lost_at && (
        <Notice tone="warn">
          <p className="prose">{loss}</p>
          <p className="muted small">
            That was at <Time at={lost_at} />.{" "}
            {oldest_skipped_at && (
              <>
                To send the skipped spans that are still stored, edit it to start before{" "}
                <Time at={oldest_skipped_at} />.
              </>
            )}
          </p>
        </Notice>
      )}
    </>
  );
}

function Figures({ backend }: { backend: Backend }) {
  const { backlog_spans, undecided_spans, trimmed, filter } = backend;
  return (
    <>
      <dl className="figures">
        <Fact name="Backlog">{plural(backlog_spans, "span")}</Fact>
        <Fact name="Oldest waiting">{backlog_spans > 0 && duration(backend.lag_seconds * 1000)}</Fact>
        <Fact name="Not yet judged">{undecided_spans > 0 && count(undecided_spans)}</Fact>
        <Fact name="Sent">{count(backend.sent)}</Fact>
        <Fact name="Without content">{trimmed > 0 && count(trimmed)}</Fact>
        <Fact name="Skipped">{count(backend.skipped)}</Fact>
        <Fact name="Refused">{count(backend.refused)}</Fact>
      </dl>
      <dl className="facts">
        <Fact name="Runs">
          {filter ? (
            <Link to="/runs" search={{ filter }} className="link mono truncate" title={filter}>
              {filter}
            </Link>
          ) : (
            filter === "" && "All"
          )}
        </Fact>
        <Fact name="Content">{CONTENT[backend.content]}</Fact>
        <Fact name="Log records">{!backend.logs && "Not sent"}</Fact>
        <Fact name="Headers">{backend.header_names.join(", ")}</Fact>
        <Fact name="Most that may wait">{`${plural(backend.max_backlog_spans, "span")}, ${period(Math.round(backend.max_backlog_hours * UNIT_SECONDS.hour))}`}</Fact>
        <Fact name="Last sent">{backend.last_sent_at && <Time at={backend.last_sent_at} />}</Fact>
      </dl>
    </>
  );
}

export function BackendCard({ backend }: { backend: Backend }) {
  const { name, url, state, backlog_spans } = backend;
  const { manages_server } = useMe();
  const [isEditing, setEditing] = useState(false);
  const path = backendPath(backend);
  const change = useChange((send: () => Promise<void>) => send());
  const test = useMutation({ mutationFn: () => post<Schema<"ForwardingTest">>(`${path}/test`, undefined) });
  const error = change.error ?? test.error;

  function forget() {
    const waiting = backlog_spans ? ` Its backlog of ${plural(backlog_spans, "span")} is not sent.` : "";
    if (confirm(`Stop forwarding to “${name}”?${waiting}`)) change.mutate(() => remove(path));
  }
  const actions: Record<string, () => void> = {
    Test: () => test.mutate(),
    [state === "paused" ? "Resume" : "Pause"]: () =>
      change.mutate(() => patch(path, { paused: state !== "paused" })),
    Edit: () => {
      test.reset();
      setEditing(true);
    },
    Remove: forget,
  };

  if (isEditing) return <BackendForm backend={backend} onDone={() => setEditing(false)} />;
  return (
    <article className="card" aria-label={name}>
      <div className="card-row row wrap">
        <h3 className="truncate">{name}</h3>
        <StateBadge backend={backend} />
        <code className="faint truncate backend-address" title={url}>
          {url} {backend.protocol === "grpc" && "(gRPC)"}
        </code>
        {manages_server &&
          Object.entries(actions).map(([action, onClick], place) => (
            <button key={place} type="button" className="button" onClick={onClick}>
              {action}
            </button>
          ))}
      </div>
      <div className="card-row stack">
        {error && <Notice tone="bad">{error.message}</Notice>}
        {test.isPending && <Notice tone="neutral">Sending a test span…</Notice>}
        {test.data && (
          <Notice tone={test.data.accepted ? "good" : "bad"}>
            {test.data.accepted ? "" : "The test failed. "}
            {test.data.message}
            {test.data.accepted && (
              <>
                {" "}
                Its trace id is <code>{test.data.trace_id}</code>.
              </>
            )}
          </Notice>
        )}
        <Troubles backend={backend} />
        <Figures backend={backend} />
      </div>
    </article>
  );
}
