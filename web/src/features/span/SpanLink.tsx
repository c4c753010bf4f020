import { Link } from "@tanstack/react-router";
import type { ReactNode } from "react";
import type { SpanRef } from "../../api/types";

export function SpanLink({ span, children }: { span: SpanRef; children: ReactNode }) {
  return (
    <Link
      to="/runs/$traceId"
      params={{ traceId: span.trace_id }}
      search={{ span: span.span_id }}
      className="link small truncate"
    >
      {children}
    </Link>
  );
}
