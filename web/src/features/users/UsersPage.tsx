import { useInfiniteQuery } from "@tanstack/react-query";
import { getRouteApi, Link, linkOptions } from "@tanstack/react-router";
import { queries } from "../../api/queries";
import type { RunGroup } from "../../api/types";
import { plural } from "../../lib/format";
import type { Column } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { equals } from "../filter/completion";
import { EraseLink } from "../privacy/links";
import { GroupList } from "../sessions/GroupList";

const route = getRouteApi("/users");

const COLUMNS: Column<RunGroup>[] = [
  { name: "User", cell: ({ id }) => <span className="truncate">{id}</span> },
  {
    name: "Sessions",
    width: 130,
    cell: ({ id, sessions }) =>
      sessions > 0 && (
        <Link to="/sessions" search={{ filter: equals("user", id) }} className="link">
          {plural(sessions, "session")}
        </Link>
      ),
  },
  {
    name: "First seen",
    width: 140,
    cell: (user) => (
      <span className="muted">
        <Time at={user.first_at} />
      </span>
    ),
  },
];

const ERASE: Column<RunGroup> = {
  name: "Erase",
  header: <span className="visually-hidden">Erase</span>,
  width: 88,
  cell: ({ id }) => <EraseLink user={id} />,
};

export function UsersPage() {
  const selection = route.useSearch();
  const navigate = route.useNavigate();
  return (
    <GroupList
      title="Users"
      attribute={["user.id", "customer-77"]}
      groups={useInfiniteQuery(queries.users(selection))}
      columns={COLUMNS}
      lastColumns={[ERASE]}
      link={({ id }) => linkOptions({ to: "/runs", search: { filter: equals("user", id) } })}
      selection={selection}
      onChange={(change) => navigate({ search: { ...selection, ...change } })}
    />
  );
}
