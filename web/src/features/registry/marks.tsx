import { Link } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { count, label, plural } from "../../lib/format";
import { Notice } from "../../ui/marks";
import { type Release, releaseName } from "./queries";
import "./registry.css";

const TYPES: Record<string, [one: string, several: string]> = {
  model: ["Model", "Models"],
  prompt: ["Prompt", "Prompts"],
  toolkit: ["Toolkit", "Toolkits"],
  tool_schema: ["Tool", "Tools"],
  adapter: ["Adapter", "Adapters"],
  index: ["Knowledge base", "Knowledge bases"],
  embedder: ["Embedder", "Embedders"],
  reranker: ["Reranker", "Rerankers"],
  policy: ["Policy", "Policies"],
  flag: ["Flag", "Flags"],
  guardrail: ["Guardrail", "Guardrails"],
};

export function typeName(type: string, several = false): string {
  return Object.hasOwn(TYPES, type) ? (TYPES[type]?.[several ? 1 : 0] ?? type) : label(type);
}

export function RunsLink({
  filter,
  title,
  children,
}: {
  filter: string;
  title?: string;
  children: ReactNode;
}) {
  return (
    <Link to="/runs" search={{ filter }} className="link" title={title}>
      {children}
    </Link>
  );
}

export function Lag({ seconds }: { seconds: number }) {
  if (!seconds) return null;
  return (
    <Notice tone="warn">
      Runs that arrived in the last {count(Math.ceil(seconds))} s are not counted yet.
    </Notice>
  );
}

interface ChoiceProps {
  name: string;
  releases: Release[];
  value: string;
  onChoose: (release: string) => void;
}

export function ReleaseChoice({ name, releases, value, onChoose }: ChoiceProps) {
  return (
    <label className="row">
      <span className="muted">{name}</span>
      <select
        className="field release-choice"
        value={value}
        onChange={({ target }) => onChoose(target.value)}
      >
        {!releases.some(({ release }) => releaseName(release) === value) && <option>{value}</option>}
        {releases.map(({ release, runs }) => (
          <option key={release} value={releaseName(release)}>
            {releaseName(release)} · {plural(runs, "run")}
          </option>
        ))}
      </select>
    </label>
  );
}
