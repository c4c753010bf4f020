import { useInfiniteQuery } from "@tanstack/react-query";
import { useState } from "react";
import { put, remove } from "../../api/client";
import { useChange } from "../../api/queries";
import { AreaPage } from "../../app/AreaPage";
import { Actions } from "../../ui/Actions";
import { Field } from "../../ui/fields";
import { Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { NextPage } from "../../ui/paging";
import { Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { OpenServer } from "../access/OpenServer";
import { Accounts } from "./Accounts";
import { Invitations } from "./Invitations";
import { useMe } from "./me";
import { LAST_SIGN_IN, PERSON, ROLE, TENANT } from "./parts";
import { type Member, type Person, peopleQueries } from "./queries";
import { RoleForm } from "./RoleForm";

function Team() {
  const me = useMe();
  const members = useInfiniteQuery(peopleQueries.members());
  const [edited, setEdited] = useState<Member | Person>();
  const removal = useChange((id: string) => remove(`/members/${id}`));

  function takeOut({ id, email, by_rule }: Member) {
    const warning = by_rule ? " While a rule matches them, their next sign-in brings them back." : "";
    if (confirm(`Remove ${email} from ${me.project.name}?${warning}`)) removal.mutate(id);
  }

  const columns: Column<Member>[] = [
    PERSON,
    ROLE,
    TENANT,
    LAST_SIGN_IN,
    {
      name: "",
      width: 56,
      cell: (member) =>
        member.id !== me.person?.id &&
        !member.manages_server && (
          <Actions
            of={member.email}
            actions={{ "Change role": () => setEdited(member), "Remove from project": () => takeOut(member) }}
          />
        ),
    },
  ];

  return (
    <>
      <Invitations />
      <Section title="Members">
        {edited && (
          <RoleForm
            key={edited.id}
            label="Set a role"
            action="Save"
            given={"role" in edited ? edited : undefined}
            who={<Field label="Person" value={edited.email} readOnly autoFocus />}
            send={(given) => put(`/members/${edited.id}`, given).then(() => setEdited(undefined))}
            onCancel={() => setEdited(undefined)}
          />
        )}
        {removal.error && <Notice tone="bad">{removal.error.message}</Notice>}
        <Loaded query={members}>
          {(rows) => (
            <div className="card people">
              {rows.length > 0 ? (
                <Table label="Members" columns={columns} rows={rows} rowKey={({ id }) => id} />
              ) : (
                <p className="card-row muted">Nobody has joined yet. Invite yourself first, as an admin.</p>
              )}
              <NextPage query={members} />
            </div>
          )}
        </Loaded>
      </Section>
      {me.manages_server && <Accounts onAdd={setEdited} />}
    </>
  );
}

export function PeoplePage() {
  return (
    <AreaPage area="Settings">
      {useMe().open ? (
        <Section title="People">
          <OpenServer>and nobody signs in</OpenServer>
        </Section>
      ) : (
        <Team />
      )}
    </AreaPage>
  );
}
