import { useInfiniteQuery } from "@tanstack/react-query";
import { useState } from "react";
import { remove } from "../../api/client";
import { useChange } from "../../api/queries";
import { AreaPage } from "../../app/AreaPage";
import { moment } from "../../lib/format";
import { Section } from "../../ui/layout";
import { Badge, Notice } from "../../ui/marks";
import { NextPage } from "../../ui/paging";
import { Segmented } from "../../ui/Segmented";
import { Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { useMe } from "../people/me";
import { KeyForm } from "./KeyForm";
import { NewKey } from "./NewKey";
import { OpenServer } from "./OpenServer";
import { type ApiKey, accessQueries, type NewApiKey, projectPath } from "./queries";
import "./access.css";

const SHOWN = [
  { value: "active", label: "In force" },
  { value: "all", label: "All" },
];

function timeOr(at: string | null, otherwise: string) {
  return at ? <Time at={at} /> : <span className="faint">{otherwise}</span>;
}

function KeyList({ project, own }: { project: string; own: string | null }) {
  const [shown, setShown] = useState("active");
  const keys = useInfiniteQuery(accessQueries.keys(project, shown === "active" ? "active" : undefined));
  const revocation = useChange((id: string) => remove(`${projectPath(project)}/keys/${id}`));

  function revoke({ id, name }: ApiKey) {
    const loss = id === own ? "You are signed in with it" : "Whatever uses it is refused from now on";
    if (confirm(`Revoke the key “${name}”? ${loss}, and it cannot be restored.`)) revocation.mutate(id);
  }

  const columns: Column<ApiKey>[] = [
    {
      name: "Key",
      cell: (key) => (
        <>
          <div className="truncate" title={key.name}>
            {key.name}
          </div>
          <div
            className="faint small truncate"
            title={`Made by ${key.created_by_name}, ${moment(key.created_at)}`}
          >
            <code>{key.hint}</code>, made by {key.created_by_name}
          </div>
        </>
      ),
    },
    {
      name: "Role",
      width: 130,
      cell: ({ role, without, rights }) => (
        <div title={`Rights: ${rights.join(", ")}`}>
          {role}
          {without.length > 0 && <div className="faint small truncate">without {without.join(", ")}</div>}
        </div>
      ),
    },
    { name: "Tenant", width: 96, cell: (key) => key.tenant ?? <span className="faint">all</span> },
    { name: "Last used", width: 136, cell: (key) => timeOr(key.last_used_at, "never") },
    { name: "Ends", width: 172, cell: (key) => timeOr(key.revoked_at ?? key.expires_at, "never") },
    {
      name: "",
      width: 96,
      cell: (key) =>
        key.state === "active" ? (
          <button
            type="button"
            className="button"
            aria-label={`Revoke ${key.name}`}
            onClick={() => revoke(key)}
          >
            Revoke
          </button>
        ) : (
          <Badge>{key.state}</Badge>
        ),
    },
  ];

  return (
    <>
      <div className="row">
        <Segmented label="Keys shown" options={SHOWN} value={shown} onChoose={setShown} />
      </div>
      {revocation.error && <Notice tone="bad">{revocation.error.message}</Notice>}
      <Loaded query={keys}>
        {(rows) => (
          <div className="card keys">
            {rows.length > 0 ? (
              <Table label="Keys" columns={columns} rows={rows} rowKey={(key) => key.id} />
            ) : (
              <p className="card-row muted">No key is in force. An agent needs one with the role ingest.</p>
            )}
            <NextPage query={keys} />
          </div>
        )}
      </Loaded>
    </>
  );
}

function Keys() {
  const me = useMe();
  const [made, setMade] = useState<NewApiKey>();
  if (me.open)
    return (
      <Section title="Keys">
        <OpenServer>and ignores keys</OpenServer>
      </Section>
    );
  return (
    <>
      <Section title="New key">
        <p className="muted">
          A key works only in {me.project.name}. One that is bound to a tenant writes as that tenant and reads
          no other.
        </p>
        {made ? (
          <NewKey made={made} onDone={() => setMade(undefined)} />
        ) : (
          <KeyForm project={me.project.id} onMade={setMade} />
        )}
      </Section>
      <Section title="Keys">
        <KeyList project={me.project.id} own={me.key_id} />
      </Section>
    </>
  );
}

export function KeysPage() {
  return (
    <AreaPage area="Settings">
      <Keys />
    </AreaPage>
  );
}
