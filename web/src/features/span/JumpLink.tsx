import { Link, useSearch } from "@tanstack/react-router";
import type { ComponentProps } from "react";
import type { SpanRef } from "../../api/types";

interface Props extends Pick<ComponentProps<"a">, "className" | "title" | "children" | "style"> {
  span: SpanRef;
}

/** From one span to another, in the same place: beside the page, or else in its trace. */
export function JumpLink({ span: { trace_id, span_id }, ...rest }: Props) {
  const isBeside = useSearch({ strict: false, select: (search) => Boolean(search.evidence) });
  if (isBeside)
    return (
      <Link
        to="."
        search={(search) => ({ ...search, evidence: `${trace_id}-${span_id}`, find: undefined })}
        {...rest}
      />
    );
  return <Link to="/runs/$traceId" params={{ traceId: trace_id }} search={{ span: span_id }} {...rest} />;
}
