import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { Link, useNavigate, useSearch } from "@tanstack/react-router";
import { X } from "lucide-react";
import { ask } from "../../api/client";
import { count, duration, plural } from "../../lib/format";
import { Notice } from "../../ui/marks";
import { NextPage } from "../../ui/paging";
import { Segmented } from "../../ui/Segmented";
import { Empty, Loaded } from "../../ui/states";
import { Time } from "../../ui/Time";
import { useMay } from "../people/me";
import { PeriodPicker, usePeriod, VersionLink, versionName } from "./parts";
import { type Hit, type Monitoring, promptQueries, usePromptChange } from "./queries";

export const SIGNS = [
  { sign: "injection", name: "Injection" },
  { sign: "secret", name: "Secrets" },
  { sign: "system_prompt", name: "System prompt" },
] as const;

const REFRESH_MS = 15_000;

export function totalOf(hits: Monitoring["hits"]): number {
  return SIGNS.reduce((total, { sign }) => total + hits[sign], 0);
}

function Found({ summary, trace_id, span_id, at, prompts, excerpt }: Hit) {
  return (
    <li className="card-row stack prompt-hit">
      <div className="row">
        <Link
          to="/runs/$traceId"
          params={{ traceId: trace_id }}
          search={{ span: span_id }}
          className="link truncate"
          data-stop
        >
          {summary}
        </Link>
        <span className="grow" />
        {Object.entries(prompts).map(([name, version]) => (
          <span key={name} className="muted small truncate">
            {name} <VersionLink name={name} version={version} />
          </span>
        ))}
        <span className="faint small">
          <Time at={at} />
        </span>
      </div>
      {excerpt && (
        <p className="mono muted">
          {excerpt.before}
          <mark>{excerpt.found}</mark>
          {excerpt.after}
        </p>
      )}
    </li>
  );
}

function Coverage({ enabled, lag_seconds, spans_read: read, spans_without_content: empty }: Monitoring) {
  const change = usePromptChange(() => ask("PUT", "/prompt-monitor", { enabled: !enabled }));
  const toggle = useMay("configure") && (
    <button type="button" className="link" disabled={change.isPending} onClick={change.mutate}>
      Switch it {enabled ? "off" : "on"} for the project
    </button>
  );
  return (
    <>
      {change.error && <Notice tone="bad">{change.error.message}</Notice>}
      {!enabled && <Notice tone="warn">The monitor is off, and reads no new model call. {toggle}</Notice>}
      {enabled && lag_seconds > 0 && (
        <Notice tone="warn">What arrived in the last {duration(1000 * lag_seconds)} is not read yet.</Notice>
      )}
      {read !== null && 2 * (empty ?? 0) > read && (
        <Notice tone="warn">
          Most model calls came without their messages, so nothing could be found in them. Butfor’s SDK sends
          messages once <code>butfor.init</code> has a <code>content_purpose</code>.
        </Notice>
      )}
      <p className="faint small">
        {read !== null && `The monitor has read ${plural(read, "span")} of model calls in this project`}
        {read !== null && (empty ? `; ${count(empty)} had no content to read. ` : ". ")}
        It finds stock phrases of injection, secrets that redaction took out, and a system prompt that an
        answer repeats. A planted request in ordinary words passes. It blocks nothing. {enabled && toggle}
      </p>
    </>
  );
}

export function Monitor({ prompt, version }: { prompt?: string; version?: string }) {
  const period = usePeriod();
  const navigate = useNavigate();
  const asked = useSearch({ strict: false }).sign;
  const sign = SIGNS.find((one) => one.sign === asked)?.sign;
  const live = { refetchInterval: REFRESH_MS };
  const monitoring = useQuery({ ...promptQueries.monitoring({ prompt, version }, period), ...live });
  const hits = useInfiniteQuery({ ...promptQueries.hits({ prompt, version, sign }, period), ...live });
  const show = (changed: { sign?: string; version?: string }) =>
    navigate({ to: ".", search: (search) => ({ ...search, ...changed }) });
  const counts = monitoring.data?.hits;
  const option = (value: string, name: string, number?: number) => ({
    value,
    label: (
      <>
        {name} <span className="faint number">{number !== undefined && count(number)}</span>
      </>
    ),
  });
  return (
    <>
      <div className="toolbar row wrap prompt-bar">
        <Segmented
          label="Sign"
          options={[
            option("", "All", counts && totalOf(counts)),
            ...SIGNS.map((one) => option(one.sign, one.name, counts?.[one.sign])),
          ]}
          value={sign ?? ""}
          onChoose={(chosen) => show({ sign: chosen || undefined })}
        />
        {version && (
          <button
            type="button"
            className="button"
            title="Show all versions"
            onClick={() => show({ version: undefined })}
          >
            Only {versionName(version)} <X className="faint" />
          </button>
        )}
        <span className="grow" />
        <PeriodPicker />
      </div>
      <div className="scroll">
        <div className="sheet">
          <div className="stack">
            {monitoring.data && <Coverage {...monitoring.data} />}
            <Loaded query={hits}>
              {(items) =>
                items.length ? (
                  <ul className="card" aria-label="Hits">
                    {items.map((hit, index) => (
                      <Found key={index} {...hit} />
                    ))}
                  </ul>
                ) : (
                  <Empty title="No sign of injection or of a leak" />
                )
              }
            </Loaded>
            <NextPage query={hits} />
          </div>
        </div>
      </div>
    </>
  );
}
