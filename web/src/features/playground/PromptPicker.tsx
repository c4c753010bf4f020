import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { promptQueries } from "../prompts/queries";
import type { StoredVersion } from "./Workbench";

function VersionPicker({ name, version }: StoredVersion) {
  const navigate = useNavigate({ from: "/playground" });
  const newest = useInfiniteQuery(promptQueries.versions(name)).data ?? [];
  const versions = newest.some((one) => one.version === version)
    ? newest
    : [...newest, { version, labels: [] }];
  return (
    <select
      className="field playground-source"
      aria-label="Version"
      value={version}
      onChange={({ target }) => navigate({ search: { prompt: name, version: target.value } })}
    >
      {versions.map(({ version, labels }) => (
        <option key={version} value={version}>
          {[`Version ${version}`, ...labels].join(" · ")}
        </option>
      ))}
    </select>
  );
}

export function PromptPicker({ opened }: { opened?: StoredVersion }) {
  const navigate = useNavigate({ from: "/playground" });
  const names = useQuery(promptQueries.all()).data?.items.map(({ name }) => name) ?? [];
  if (!names.length && !opened) return null;
  return (
    <>
      <select
        className="field playground-source"
        aria-label="Open a prompt"
        value={opened?.name ?? ""}
        onChange={({ target }) => navigate({ search: { prompt: target.value || undefined } })}
      >
        <option value="">{opened ? "A blank prompt" : "Open a prompt…"}</option>
        {[...new Set([...names, ...(opened ? [opened.name] : [])])].toSorted().map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
      {opened && <VersionPicker {...opened} />}
    </>
  );
}
