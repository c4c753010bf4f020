import { getRouteApi } from "@tanstack/react-router";

import { useRowKeys } from "../../lib/keys";
import { PageHeader } from "../../ui/layout";
import { SearchBox } from "../search/SearchBox";
import { SearchResults } from "../search/SearchResults";
import { useLastList } from "./lastList";
import { RunList } from "./RunList";
import "./runs.css";

const route = getRouteApi("/runs");

export function RunsPage() {
  const search = route.useSearch();
  const navigate = route.useNavigate();
  const { q, ...selection } = search;
  useRowKeys();
  useLastList(search);

  return (
    <>
      <PageHeader title="Runs">
        <SearchBox q={q ?? ""} />
      </PageHeader>
      {q ? (
        <SearchResults q={q} />
      ) : (
        <RunList
          selection={selection}
          onChange={(change) => navigate({ search: { ...selection, ...change } })}
        />
      )}
    </>
  );
}
