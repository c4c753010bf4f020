import { useQuery } from "@tanstack/react-query";
import { get } from "../../api/client";
import type { Reply } from "../../api/types";
import { label } from "../../lib/format";
import { Time } from "../../ui/Time";
import { knownActor } from "../people/actors";

type History = Reply<"/manifests/history">;
type Manifest = NonNullable<History["items"][number]["manifest"]>;

function versions(allowed: string[]): string {
  return allowed.includes("*") ? "any version" : allowed.join(" or ");
}

/** What each section declares, as a name and the words on it. */
function sections({ agent, release, guardrails, owners, ...listed }: Manifest): [string, string[][]][] {
  const guarding = Object.entries(guardrails).map(([name, { mode, version, tools, required }]) => {
    const due = !required ? "not required" : tools.length ? `for ${tools.join(", ")}` : "in every run";
    return [name, `${mode}, ${versions(version)}, ${due}`];
  });
  const others: [string, string[][]][] = [
    ["guardrails", guarding],
    ["owners", Object.entries(owners)],
  ];
  return [
    ...Object.entries(listed).flatMap(([section, parts]): [string, string[][]][] =>
      parts ? [[section, Object.entries(parts).map(([name, allowed]) => [name, versions(allowed)])]] : [],
    ),
    ...others.filter(([, entries]) => entries.length),
  ];
}

function Declared({ manifest }: { manifest: Manifest }) {
  return (
    <dl className="declared">
      {sections(manifest).map(([section, entries]) => (
        <div key={section}>
          <dt className="muted">{label(section)}</dt>
          <dd>
            {entries.map(([name, words]) => (
              <p key={name}>
                {name} <span className="muted">{words}</span>
              </p>
            ))}
            {!entries.length && <p className="muted">None is allowed</p>}
          </dd>
        </div>
      ))}
    </dl>
  );
}

export function Revisions({ agent, release }: { agent: string; release: string }) {
  const { data } = useQuery({
    queryKey: ["/manifests/history", agent, release],
    queryFn: ({ signal }) => get<History>("/manifests/history", { agent, release }, signal),
  });
  return data?.items.map(({ revision, manifest, note, declared_by, declared_at }) => (
    <details key={revision} className="manifest-revision">
      <summary>
        Revision {revision}{" "}
        <span className="muted">
          {manifest ? "declared" : "withdrawn"}
          {knownActor(declared_by) && ` by ${declared_by}`}, <Time at={declared_at} />
          {note && ` · ${note}`}
        </span>
      </summary>
      {manifest ? <Declared manifest={manifest} /> : <p className="declared muted">Nothing is declared.</p>}
    </details>
  ));
}
