import { useMutation, useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { patch, put, remove } from "../../api/client";
import { useChange } from "../../api/queries";
import { Field, onSubmit } from "../../ui/fields";
import { Fact, PageHeader, Section } from "../../ui/layout";
import { Badge, Notice } from "../../ui/marks";
import { Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { NewPasswordField, Username } from "./forms";
import { nameOf, useMe } from "./me";
import { type Browser, peopleQueries } from "./queries";

// In order: an Edge names Chrome too, a Chrome Safari, an Android Linux and an iPhone the Mac.
const BROWSERS = { Edg: "Edge", Firefox: "Firefox", Chrome: "Chrome", Safari: "Safari" };
const SYSTEMS = { Android: "Android", iPhone: "iOS", Windows: "Windows", Mac: "macOS", Linux: "Linux" };

function browserName(agent: string): string {
  const named = [BROWSERS, SYSTEMS].map(
    (names) => Object.entries(names).find(([mark]) => agent.includes(mark))?.[1],
  );
  return named.filter(Boolean).join(" on ") || agent || "Unknown";
}

function NameForm({ name }: { name: string }) {
  const rename = useChange((values: object) => patch("/me", values));
  return (
    <Section title="Name">
      <form className="form-row" onSubmit={onSubmit((values) => rename.mutate(values))}>
        <Field label="What others see" name="name" defaultValue={name} maxLength={100} />
        <button type="submit" className="button" disabled={rename.isPending}>
          Save
        </button>
      </form>
      {rename.error && <Notice tone="bad">{rename.error.message}</Notice>}
    </Section>
  );
}

function PasswordForm({ email }: { email: string }) {
  const ways = useQuery(peopleQueries.ways());
  const change = useChange((values: object) => put("/me/password", values));
  return (
    <Section title="Password">
      <form
        className="form-row"
        onSubmit={onSubmit((values, form) => change.mutate(values, { onSuccess: () => form.reset() }))}
      >
        <Username email={email} />
        <Field label="Present password" name="old_password" type="password" autoComplete="current-password" />
        {ways.data && <NewPasswordField name="new_password" ways={ways.data} />}
        <button type="submit" className="button" disabled={change.isPending}>
          Change password
        </button>
      </form>
      {change.error && <Notice tone="bad">{change.error.message}</Notice>}
      {change.isSuccess && <Notice tone="neutral">Changed. Your other browsers are signed out.</Notice>}
    </Section>
  );
}

function Browsers() {
  const end = useChange((id: string) => remove(`/me/sign-ins/${id}`));
  const columns: Column<Browser>[] = [
    { name: "Browser", cell: ({ user_agent }) => <span title={user_agent}>{browserName(user_agent)}</span> },
    { name: "Address", cell: ({ address }) => address },
    { name: "Signed in", width: 172, cell: (one) => <Time at={one.signed_in_at} /> },
    { name: "Until", width: 172, cell: (one) => <Time at={one.expires_at} /> },
    {
      name: "",
      width: 110,
      cell: ({ id, current }) =>
        current ? (
          <Badge>this one</Badge>
        ) : (
          <button type="button" className="button" onClick={() => end.mutate(id)}>
            End
          </button>
        ),
    },
  ];
  return (
    <Section title="Where you are signed in">
      {end.error && <Notice tone="bad">{end.error.message}</Notice>}
      <Loaded query={useQuery(peopleQueries.browsers())}>
        {(rows) => (
          <div className="card people">
            <Table label="Browsers" columns={columns} rows={rows} rowKey={({ id }) => id} />
          </div>
        )}
      </Loaded>
    </Section>
  );
}

export function AccountPage() {
  const me = useMe();
  const signOut = useMutation({
    mutationFn: () => remove("/sign-in"),
    onSuccess: () => location.assign("/"),
  });
  return (
    <>
      <PageHeader title="Account">
        {!me.open && (
          <button type="button" className="button push" onClick={() => signOut.mutate()}>
            Sign out
          </button>
        )}
      </PageHeader>
      <div className="scroll">
        <div className="sheet narrow">
          {signOut.error && <Notice tone="bad">{signOut.error.message}</Notice>}
          <Section title={me.open ? "This server is open" : nameOf(me)} hint={me.person?.email}>
            <dl className="facts">
              <Fact name="Project">{me.project.name}</Fact>
              <Fact name="Role">{me.manages_server ? "admin of every project" : me.role}</Fact>
              <Fact name="Tenant">{me.tenant}</Fact>
            </dl>
            <p className="faint small">Rights: {me.rights.join(", ")}</p>
            {me.key_id && me.manages_server && (
              <Notice tone="neutral">
                The access log cannot tell who holds the admin key.{" "}
                <Link to="/settings/people" className="link">
                  Invite yourself
                </Link>{" "}
                to work under your own name.
              </Notice>
            )}
          </Section>
          {me.person && !me.person.uses_provider && <NameForm name={me.person.name} />}
          {me.person?.has_password && <PasswordForm email={me.person.email} />}
          {me.person && <Browsers />}
        </div>
      </div>
    </>
  );
}
