import { getRouteApi } from "@tanstack/react-router";
import { useEffect } from "react";
import { useRowKeys } from "../../lib/keys";
import { PageHeader } from "../../ui/layout";
import { SearchBox } from "../search/SearchBox";
import { SearchResults } from "../search/SearchResults";
import { lastList } from "./lastList";
import { RunList } from "./RunList";
import "./runs.css";

const route = getRouteApi("/");

export function HomePage() {
  const search = route.useSearch();
  const navigate = route.useNavigate();
  const { q, ...selection } = search;
  useRowKeys();
  useEffect(() => {
    lastList.selection = search;
  }, [search]);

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
