import { useInfiniteQuery } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import { useState } from "react";
import { AreaPage } from "../../app/AreaPage";
import { plural } from "../../lib/format";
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

function Record({ erasure }: { erasure: Erasure }) {
  const { status, masked, cases, unreadable_parts, requested_by_name } = erasure;
  return (
    <li className="card-row stack">
      <div className="row wrap">
        {status === "running" && <Badge tone="accent">Running</Badge>}
        {status === "complete" &&
          (erasure.kept.length ? (
            <Badge tone="warn">Partly held</Badge>
          ) : (
            <Badge tone="good">Complete</Badge>
          ))}
        <strong className="truncate">{erasure.reference}</strong>
        <code className="faint">{erasure.id}</code>
        <span className="faint small push">
          Asked <Time at={erasure.requested_at} />
          {requested_by_name && ` by ${requested_by_name}`}
          {erasure.completed_at && (
            <>
              , ended <Time at={erasure.completed_at} />
            </>
          )}
        </span>
      </div>
      {status === "running" ? (
        <p className="muted">{DOING[erasure.step]}</p>
      ) : (
        <p>
          Removed {amounts(erasure.removed)}.{cases > 0 && ` Took ${plural(cases, "case")} out of datasets.`}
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
    </li>
  );
}

function Records() {
  const [user, setUser] = useState("");
  const erasures = useInfiniteQuery(privacyQueries.erasures(user));
  return (
    <>
      <form
        className="row"
        onSubmit={(event) => {
          event.preventDefault();
          setUser(String(new FormData(event.currentTarget).get("user")).trim());
        }}
      >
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
              <ul className="erasures" aria-label="Erasures">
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
            Their runs go, with the tasks, observations, log records and files that hang on them. A late retry
            does not bring them back. Runs that begin afterwards are taken.
          </p>
          <ErasureForm key={`${started} ${user}`} user={user} onStarted={clear} />
        </Section>
      )}
      <Section title="Records">
        <Records />
      </Section>
    </AreaPage>
  );
}
