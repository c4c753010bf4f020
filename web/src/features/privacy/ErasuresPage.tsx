import { useInfiniteQuery } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import { Download } from "lucide-react";
import { useState } from "react";
import { AreaPage } from "../../app/AreaPage";
import { plural } from "../../lib/format";
import { DownloadLink } from "../../ui/DownloadLink";
import { onSubmit } from "../../ui/fields";
import { Section } from "../../ui/layout";
import { Badge, Notice } from "../../ui/marks";
import { NextPage } from "../../ui/paging";
import { Loaded } from "../../ui/states";
import { Time } from "../../ui/Time";
import { useMay } from "../people/me";
import { ErasureForm } from "./ErasureForm";
import { type Erasure, privacyQueries } from "./queries";
import { Remainder } from "./Remainder";
import { amounts } from "./wording";
import "./privacy.css";

const route = getRouteApi("/audit/erasures");

const DOING: Record<Erasure["step"], string> = {
  finding: "Finding what is theirs…",
  removing: "Removing their runs…",
  masking: "Looking for their identifiers in what belongs to others…",
  tidying: "Bringing lists and indexes up to date…",
  purging: "Waiting for the old files to be deleted…",
  done: "",
};

function Status({ erasure: { status, kept, unreadable_parts } }: { erasure: Erasure }) {
  if (status === "running") return <Badge tone="accent">Running</Badge>;
  if (kept.length) return <Badge tone="warn">Partly held</Badge>;
  return <Badge tone={unreadable_parts ? "warn" : "good"}>Complete</Badge>;
}

function Record({ erasure }: { erasure: Erasure }) {
  const { id, status, masked, cases, unreadable_parts, requested_by_name } = erasure;
  const mayExport = useMay("export");
  return (
    <li className="card-row stack">
      <div className="row">
        <Status erasure={erasure} />
        {erasure.reference && <strong className="truncate">{erasure.reference}</strong>}
        <code className="faint grow">{id}</code>
        {mayExport && status === "complete" && (
          <DownloadLink path={`/erasures/${id}/export`} title="A page to hand over, which names nobody">
            <Download /> Save record
          </DownloadLink>
        )}
      </div>
      {status === "running" ? (
        <p className="muted">{DOING[erasure.step]}</p>
      ) : (
        <p>
          Removed {amounts(erasure.removed)}
          {erasure.is_of_one_tenant && ", in one tenant"}.
          {cases > 0 && ` Took ${plural(cases, "case")} out of datasets.`}
          {masked > 0 && ` Replaced their identifiers in ${plural(masked, "record")} of others.`}
        </p>
      )}
      <Remainder {...erasure} />
      {erasure.obstacle && <Notice tone="bad">{erasure.obstacle} It tries again.</Notice>}
      {unreadable_parts > 0 && (
        <Notice tone="warn">
          {plural(unreadable_parts, "damaged part")} of the span store could not be searched. The status page
          names them.
        </Notice>
      )}
      <p className="faint small">
        Requested <Time at={erasure.requested_at} />
        {requested_by_name && ` · ${requested_by_name}`}
        {erasure.completed_at && (
          <>
            {" "}
            · completed <Time at={erasure.completed_at} />
          </>
        )}
      </p>
    </li>
  );
}

function Records() {
  const [user, setUser] = useState("");
  const erasures = useInfiniteQuery(privacyQueries.erasures(user));
  return (
    <>
      <form className="row" onSubmit={onSubmit((values) => setUser(String(values.user).trim()))}>
        <input
          className="field grow"
          name="user"
          aria-label="Find by user id"
          placeholder="The records name nobody. Enter a user id to find theirs."
          autoComplete="off"
        />
        <button type="submit" className="button">
          Find
        </button>
      </form>
      <Loaded query={erasures}>
        {(rows) => (
          <div className="card">
            {rows.length ? (
              <ul aria-label="Erasures">
                {rows.map((erasure) => (
                  <Record key={erasure.id} erasure={erasure} />
                ))}
              </ul>
            ) : (
              <p className="card-row muted">
                {user ? "That user has not been erased." : "Nobody has been erased."}
              </p>
            )}
            <NextPage query={erasures} />
          </div>
        )}
      </Loaded>
    </>
  );
}

export function ErasuresPage() {
  const { user } = route.useSearch();
  const navigate = route.useNavigate();
  const [started, setStarted] = useState(0);
  const mayErase = useMay("govern");

  function clear() {
    setStarted(started + 1);
    navigate({ search: {}, replace: true });
  }

  return (
    <AreaPage area="Audit">
      {mayErase && (
        <Section title="Erase a person">
          <p className="muted">
            Deletes their runs, with the observations, scores, feedback and files of those runs. A late retry
            does not bring them back. Runs that begin afterwards are stored as usual.
          </p>
          <ErasureForm key={`${started} ${user}`} user={user} onStarted={clear} />
        </Section>
      )}
      <Section title="Records">
        {!mayErase && (
          <p className="muted">
            An admin erases a person here. Each erasure leaves a record of what was removed.
          </p>
        )}
        <Records />
      </Section>
    </AreaPage>
  );
}
