import { moment } from "../../lib/format";
import { Badge } from "../../ui/marks";
import { ShownOnce } from "../../ui/ShownOnce";
import type { Column } from "../../ui/Table";
import { Time } from "../../ui/Time";
import type { Member } from "./queries";
import "./people.css";

export interface OneTimeLink {
  email: string;
  link: string;
  expires_at: string;
}

export function LinkToPassOn({ made, onDone }: { made: OneTimeLink; onDone: () => void }) {
  return (
    <ShownOnce label="The link" secret={made.link} copy="Copy the link" onDone={onDone}>
      Give this link to <strong>{made.email}</strong>.{" "}
      <span className="muted">No mail is sent. It works once, until {moment(made.expires_at)}.</span>
    </ShownOnce>
  );
}

export const PERSON: Column<Pick<Member, "name" | "email" | "disabled">> = {
  name: "Person",
  cell: ({ name, email, disabled }) => (
    <>
      <div className="row">
        <span className="truncate">{name}</span>
        {disabled && <Badge>disabled</Badge>}
      </div>
      <div className="faint small truncate">{email}</div>
    </>
  ),
};

export const ROLE: Column<Pick<Member, "role" | "without" | "manages_server"> & { by_rule?: boolean }> = {
  name: "Role",
  width: 200,
  cell: ({ role, without, manages_server, by_rule }) => {
    const notes = [
      manages_server && "manages the server",
      without.length > 0 && `without ${without.join(", ")}`,
      by_rule && "by a rule",
    ];
    return (
      <>
        {role}
        <div className="faint small truncate">{notes.filter(Boolean).join(" · ")}</div>
      </>
    );
  },
};

export const TENANT: Column<Pick<Member, "tenant">> = {
  name: "Tenant",
  width: 130,
  cell: ({ tenant }) => tenant ?? <span className="faint">all</span>,
};

export const LAST_SIGN_IN: Column<Pick<Member, "signed_in_at">> = {
  name: "Last sign-in",
  width: 172,
  cell: ({ signed_in_at }) =>
    signed_in_at ? <Time at={signed_in_at} /> : <span className="faint">never</span>,
};
