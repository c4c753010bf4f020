import { Link, useNavigate } from "@tanstack/react-router";
import { type FormEvent, useState } from "react";
import type { Explanation } from "../../api/types";
import { shortId } from "../../lib/format";
import { Badge } from "../../ui/marks";
import { searchText } from "../search/pasted";
import { useRun } from "./useRun";

type Chosen = Pick<Explanation, "baselines" | "baseline_kind" | "baseline_reason">;

const LISTED_AT_FIRST = 5;

const KINDS: Record<Chosen["baseline_kind"], string> = {
  named: "Chosen by you",
  known_good: "Known good",
  presumed_good: "Presumed good",
  none: "No good runs",
};

/** Leads back from baselines named in the URL, which may be why a page fails to load. */
export function AutomaticBaselines() {
  const { baseline } = useRun();
  return (
    baseline && (
      <Link to="." search={{ baseline: undefined }} className="link small nowrap">
        Choose good runs automatically
      </Link>
    )
  );
}

export function Baselines({ chosen }: { chosen: Chosen }) {
  const navigate = useNavigate();
  const [listed, setListed] = useState(LISTED_AT_FIRST);

  function compareWith(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    const ids = String(new FormData(event.currentTarget).get("ids"))
      .split(/[\s,]+/)
      .filter(Boolean);
    navigate({ to: ".", search: { baseline: ids.map(searchText) } });
  }

  return (
    <div className="card card-row stack">
      <p className="prose">
        <Badge>{KINDS[chosen.baseline_kind]}</Badge> {chosen.baseline_reason}
      </p>
      <div className="row wrap">
        {chosen.baselines.slice(0, listed).map((traceId) => (
          <Link key={traceId} to="/runs/$traceId" params={{ traceId }} className="link mono">
            {shortId(traceId)}
          </Link>
        ))}
        {chosen.baselines.length > listed && (
          <button type="button" className="link small" onClick={() => setListed(Infinity)}>
            and {chosen.baselines.length - listed} more
          </button>
        )}
      </div>
      <form className="row wrap" onSubmit={compareWith}>
        <input
          className="field baseline-ids"
          name="ids"
          required
          aria-label="Trace ids to compare with"
          placeholder="Other runs' trace ids or addresses"
          autoComplete="off"
        />
        <button type="submit" className="button">
          Compare
        </button>
        <AutomaticBaselines />
      </form>
    </div>
  );
}
