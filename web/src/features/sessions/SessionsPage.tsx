import { useInfiniteQuery } from "@tanstack/react-query";
import { getRouteApi, linkOptions } from "@tanstack/react-router";
import { queries, type Selection } from "../../api/queries";
import type { RunGroup } from "../../api/types";
import type { Column } from "../../ui/Table";
import { RatingCounts } from "../feedback/marks";
import { GroupList } from "./GroupList";
import { Session } from "./Session";

const route = getRouteApi("/sessions");

const COLUMNS: Column<RunGroup>[] = [
  { name: "Session", width: "14%", cell: ({ id }) => <span className="truncate">{id}</span> },
  { name: "User", width: "10%", cell: (session) => session.user_id },
  { name: "First input", cell: (session) => <span className="muted">{session.first_input}</span> },
];
const RATINGS: Column<RunGroup> = {
  name: "Ratings",
  width: 120,
  cell: ({ ratings }) => <RatingCounts ratings={ratings} />,
};

function SessionList({ selection }: { selection: Selection }) {
  const navigate = route.useNavigate();
  const sessions = useInfiniteQuery(queries.sessions(selection));
  return (
    <GroupList
      title="Sessions"
      attribute={["session.id", "chat-1042"]}
      groups={sessions}
      columns={sessions.data?.some(({ ratings }) => ratings) ? [...COLUMNS, RATINGS] : COLUMNS}
      link={({ id }) => linkOptions({ to: "/sessions", search: { id } })}
      selection={selection}
      onChange={(change) => navigate({ search: { ...selection, ...change } })}
    />
  );
}

/** A session's id may hold any character, so it travels in the query and not in the path. */
export function SessionsPage() {
  const { id, ...selection } = route.useSearch();
  return id ? <Session key={id} id={id} /> : <SessionList selection={selection} />;
}
