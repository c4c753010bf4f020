import { useInfiniteQuery } from "@tanstack/react-query";
import { useState } from "react";
import { post, remove } from "../../api/client";
import { useChange } from "../../api/queries";
import { Actions } from "../../ui/Actions";
import { Field } from "../../ui/fields";
import { Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { NextPage } from "../../ui/paging";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { useMe } from "./me";
import { LinkToPassOn, type OneTimeLink, ROLE, TENANT } from "./parts";
import { type Invitation, peopleQueries } from "./queries";
import { RoleForm } from "./RoleForm";

export function Invitations() {
  const me = useMe();
  const [made, setMade] = useState<OneTimeLink>();
  const waiting = useInfiniteQuery(peopleQueries.invitations());
  const change = useChange((act: () => Promise<void>) => act());
  const invite = async (asked: object) => setMade(await post<OneTimeLink>("/invitations", asked));
  const error = change.error ?? waiting.error;

  const columns: Column<Invitation>[] = [
    { name: "Invited", cell: ({ email }) => email },
    ROLE,
    TENANT,
    { name: "Link expires", width: 172, cell: ({ expires_at }) => <Time at={expires_at} /> },
    {
      name: "",
      width: 56,
      cell: ({ id, email, role, tenant, without, manages_server }) => (
        <Actions
          of={email}
          actions={{
            "Make a new link": () =>
              change.mutate(() => invite({ email, role, tenant, without, manages_server })),
            Withdraw: () => change.mutate(() => remove(`/invitations/${id}`)),
          }}
        />
      ),
    },
  ];

  return (
    <Section title={`Invite to ${me.project.name}`}>
      {made ? (
        <LinkToPassOn made={made} onDone={() => setMade(undefined)} />
      ) : (
        <RoleForm
          label="Invite a person"
          action="Make link"
          who={
            <Field
              label="Email"
              name="email"
              inputMode="email"
              autoComplete="off"
              placeholder="ada@example.com"
            />
          }
          extra={(role) =>
            me.manages_server &&
            role === "admin" && (
              <label className="row small">
                <input type="checkbox" name="manages_server" />
                Manages the server: every project, and everyone's account
              </label>
            )
          }
          send={(given, form) =>
            invite({ ...given, email: form.get("email"), manages_server: form.has("manages_server") })
          }
        />
      )}
      {error && <Notice tone="bad">{error.message}</Notice>}
      {waiting.data?.[0] && (
        <div className="card people">
          <Table label="Invitations" columns={columns} rows={waiting.data} rowKey={({ id }) => id} />
          <NextPage query={waiting} />
        </div>
      )}
    </Section>
  );
}
