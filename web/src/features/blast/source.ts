import type { Reply, SpanView } from "../../api/types";

export type BlastRadius = Reply<"/blast-radius">;
export type AffectedRun = BlastRadius["runs"][number];
export type AffectedWrite = AffectedRun["writes"][number];

/** As it stands in the page's address. */
export interface Source {
  kind?: string;
  name?: string;
  version?: string;
  tenant?: string;
  value?: string;
}

export interface NamedSource {
  label: string;
  source: Source;
}

function memoryOf({ details }: SpanView, tenant?: string): NamedSource[] {
  const name = details["butfor.memory.key"];
  const version = details["butfor.memory.revision"];
  const label = version ? `${name}, revision ${version}` : `${name}`;
  return name ? [{ label, source: { kind: "memory", name, version, tenant } }] : [];
}

/** All that a span used or wrote which other runs may share. */
export function sourcesOf(span: SpanView, tenant?: string): NamedSource[] {
  const ids = new Set(span.documents.flatMap(({ id }) => (id ? [id] : [])));
  return [
    ...memoryOf(span, tenant),
    ...Object.entries(span.artifacts).map(([name, version]) => ({
      label: `${name} ${version}`,
      source: { kind: "artifact", name, version },
    })),
    ...[...ids].map((name) => ({ label: name, source: { kind: "document", name } })),
  ];
}
