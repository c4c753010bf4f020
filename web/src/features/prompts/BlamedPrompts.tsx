import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { queries } from "../../api/queries";
import type { SpanRef } from "../../api/types";
import { useMayChange } from "./parts";
import { promptQueries } from "./queries";

const PREFIX = "prompt.";

/** The way from a root cause that lies in a model call's instructions to the stored prompts behind them. */
export function BlamedPrompts({ source }: { source: SpanRef }) {
  const span = useQuery(queries.span(source)).data;
  const isModelCall = span?.kind === "llm";
  const stored = useQuery({ ...promptQueries.all(), enabled: isModelCall }).data?.items ?? [];
  const mayChange = useMayChange();
  if (!isModelCall) return null;
  return stored.map(({ name }) => {
    const version = span.artifacts[PREFIX + name];
    if (!version || !/^\d+$/.test(version)) return null;
    const link = (text: string, search: { view?: string; version?: string }) => (
      <Link to="/prompts/$name" params={{ name }} search={search} className="link">
        {text}
      </Link>
    );
    return (
      <p key={name} className="prose">
        The root cause came in with {link(`version ${version} of the prompt ${name}`, { version })}.{" "}
        {link("See what changed", { view: "compare", version })}
        {mayChange && <>, or {link("edit the prompt", { view: "edit" })}</>}.
      </p>
    );
  });
}
