import { useInfiniteQuery } from "@tanstack/react-query";
import { useState } from "react";
import { patch, post, remove } from "../../api/client";
import { useChange } from "../../api/queries";
import { Actions } from "../../ui/Actions";
import { Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { NextPage } from "../../ui/paging";
import { type Column, Table } from "../../ui/Table";
import { useMe } from "./me";
import { LAST_SIGN_IN, LinkToPassOn, type OneTimeLink, PERSON } from "./parts";
import { type Person, peopleQueries } from "./queries";

function ways({ has_password, uses_provider }: Person): string {
  return [uses_provider && "provider", has_password && "password"].filter(Boolean).join(", ") || "reset link";
}

export function Accounts({ onAdd }: { onAdd: (person: Person) => void }) {
  const me = useMe();
  const [made, setMade] = useState<OneTimeLink>();
  const people = useInfiniteQuery(peopleQueries.people());
  const change = useChange((act: () => Promise<void>) => act());
  const error = change.error ?? people.error;
  const names = new Map(me.projects.map(({ id, name }) => [id, name]));

  function projects({ manages_server, roles }: Person): string {
    const each = Object.entries(roles).map(([id, role]) => `${names.get(id) ?? id} (${role})`);
    return manages_server ? "All: manages the server" : each.join(", ") || "None";
  }

  function actions(person: Person) {
    const { email, disabled, manages_server } = person;
    const path = `/people/${person.id}`;
    const asking = (question: string, act: () => Promise<void>) => () =>
      confirm(question) && change.mutate(act);
    const reset = async () => setMade({ ...(await post<OneTimeLink>(`${path}/password-reset`, {})), email });
    return {
      "Add to this project":
        !manages_server && !Object.hasOwn(person.roles, me.project.id) && (() => onAdd(person)),
      "Reset password":
        !disabled && asking(`Reset the password of ${email}? The present one stops working now.`, reset),
      [manages_server ? "Stop managing the server" : "Let manage the server"]: asking(
        manages_server
          ? `Leave ${email} with only the roles given in each project?`
          : `Make ${email} an admin of every project and of everyone's account?`,
        () => patch(path, { manages_server: !manages_server }),
      ),
      [disabled ? "Enable" : "Disable"]: () => change.mutate(() => patch(path, { disabled: !disabled })),
      "Remove account": asking(`Remove ${email} from every project? Keys that they made go on working.`, () =>
        remove(path),
      ),
    };
  }

  const columns: Column<Person>[] = [
    PERSON,
    {
      name: "Projects",
      width: 200,
      cell: (person) => <span title={projects(person)}>{projects(person)}</span>,
    },
    { name: "Signs in by", width: 130, cell: ways },
    LAST_SIGN_IN,
    {
      name: "",
      width: 56,
      cell: (person) =>
        person.id !== me.person?.id && <Actions of={person.email} actions={actions(person)} />,
    },
  ];

  if (!(error || people.data?.length)) return null;
  return (
    <Section title="Accounts" hint="Everyone on this server">
      {made && <LinkToPassOn made={made} onDone={() => setMade(undefined)} />}
      {error && <Notice tone="bad">{error.message}</Notice>}
      <div className="card people">
        <Table label="Accounts" columns={columns} rows={people.data ?? []} rowKey={({ id }) => id} />
        <NextPage query={people} />
      </div>
    </Section>
  );
}
