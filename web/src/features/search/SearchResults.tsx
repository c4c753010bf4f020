import { useInfiniteQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { queries } from "../../api/queries";
import type { Reply } from "../../api/types";
import { plural } from "../../lib/format";
import { NextPage } from "../../ui/paging";
import { Empty, Loaded } from "../../ui/states";
import { RunTable } from "../runs/RunTable";
import { SampledOutResults } from "../runs/SampledOut";
import { likeliestTerms } from "./pasted";
import { useSubmitSearch } from "./useSubmitSearch";

function NothingFound({ q }: { q: string }) {
  const search = useSubmitSearch();
  const isFilter = /[=<>~]/.test(q);
  const terms = isFilter ? [] : likeliestTerms(q);
  return (
    <Empty title={`No run has “${q}”`}>
      <p>
        {terms.length
          ? "A run must have all the words, and a complaint seldom uses those of the conversation. Try one:"
          : "Ids match whole, so check that all of it was pasted. Words are found only where the content was recorded."}
      </p>
      {terms.length > 0 && (
        <div className="row wrap">
          {terms.map((term) => (
            <button key={term} type="button" className="button" onClick={() => search(term)}>
              {term}
            </button>
          ))}
        </div>
      )}
      {isFilter && (
        <Link to="/runs" search={{ filter: q }} className="link">
          Use it as a filter
        </Link>
      )}
    </Empty>
  );
}

export function SearchResults({ q }: { q: string }) {
  const results = useInfiniteQuery(queries.search(q));
  const found = useInfiniteQuery({
    ...queries.search(q),
    select: ({ pages }) => pages[0] as Reply<"/search"> | undefined,
  }).data;
  const sampledOut = found && found.sampled_out.length > 0 && (
    <SampledOutResults runs={found.sampled_out} total={found.sampled_out_total} q={q} />
  );
  return (
    <div className="scroll">
      <Loaded query={results}>
        {(runs) =>
          runs.length ? (
            <>
              <p className="toolbar muted" role="status">
                {results.hasNextPage && "More than "}
                {plural(runs.length, "run")} with “{q}”, newest first
              </p>
              <RunTable runs={runs} q={q} />
              <NextPage query={results} />
              {sampledOut}
            </>
          ) : (
            sampledOut || <NothingFound q={q} />
          )
        }
      </Loaded>
    </div>
  );
}
