import { useInfiniteQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { get } from "../../api/client";
import { type Selection, toParameters } from "../../api/queries";
import type { BlastRadius, Source } from "./source";

const PAGE_RUNS = 200;
const PAGES_AT_A_TIME = 5;

function joined(pages: BlastRadius[]): BlastRadius | undefined {
  const last = pages.at(-1);
  return (
    last && {
      ...last,
      runs: pages.flatMap(({ runs }) => runs),
      incomplete: [...new Set(pages.flatMap(({ incomplete }) => incomplete))],
      notes: [...new Set(pages.flatMap(({ notes }) => notes))],
    }
  );
}

/** Totals need every page, so several are read unasked. */
export function useRadius(question: Source & Selection) {
  const [pagesWanted, setPagesWanted] = useState(PAGES_AT_A_TIME);
  const query = useInfiniteQuery({
    queryKey: ["/blast-radius", question],
    queryFn: ({ signal, pageParam }) =>
      get<BlastRadius>(
        "/blast-radius",
        { ...toParameters(question), cursor: pageParam, limit: PAGE_RUNS },
        signal,
      ),
    initialPageParam: "",
    getNextPageParam: (page) => page.next_cursor,
    refetchOnWindowFocus: false,
    structuralSharing: false,
  });
  const { data, error, hasNextPage, isFetching, fetchNextPage } = query;
  const pagesRead = data?.pages.length ?? 0;
  const isReading = hasNextPage && pagesRead < pagesWanted && !error;
  useEffect(() => {
    if (isReading && !isFetching && pagesRead) fetchNextPage();
  }, [isReading, isFetching, pagesRead, fetchNextPage]);

  function readOn() {
    setPagesWanted(pagesRead + PAGES_AT_A_TIME);
    fetchNextPage();
  }

  return { data: data && joined(data.pages), error, refetch: query.refetch, isReading, readOn };
}
