import { Link } from "@tanstack/react-router";
import type { ErasurePreview } from "./queries";
import { amounts } from "./wording";

/** What an erasure leaves, and why. */
export function Remainder({ kept, searched_mentions }: ErasurePreview) {
  return (
    <>
      {kept.map((one) => (
        <p key={one.hold_id} className="warn">
          The legal hold{" "}
          <Link to="/settings/retention" className="link">
            “{one.reason}”
          </Link>{" "}
          keeps {amounts(one.amounts)}. The erasure finishes when it is released.
        </p>
      ))}
      {!searched_mentions && (
        <p className="muted">
          The user id is too short to be looked for in what belongs to others. Given among the other
          identifiers too, it is replaced there all the same.
        </p>
      )}
    </>
  );
}
