import { Link, useNavigate, useSearch } from "@tanstack/react-router";
import { X } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import type { SpanRef } from "../../api/types";
import { useKeys } from "../../lib/keys";
import { SpanDetail } from "./SpanDetail";
import { SpanLink } from "./SpanLink";

function parameter({ trace_id, span_id }: SpanRef): string {
  return `${trace_id}-${span_id}`;
}

/** Opens a span beside the page. The page must be inside `WithEvidence`. */
export function EvidenceLink({
  span,
  ...rest
}: { span: SpanRef } & Pick<ComponentProps<"a">, "className" | "title" | "children">) {
  return (
    <Link
      to="."
      search={(search) => ({ ...search, evidence: parameter(span) })}
      resetScroll={false}
      {...rest}
    />
  );
}

export function WithEvidence({ children }: { children: ReactNode }) {
  const navigate = useNavigate();
  const [trace_id, span_id] = useSearch({ strict: false }).evidence?.split("-") ?? [];
  const span = trace_id && span_id ? { trace_id, span_id } : undefined;
  const close = () => navigate({ to: ".", search: (search) => ({ ...search, evidence: undefined }) });
  useKeys({ Escape: span && close });

  return (
    <div className="split">
      <div className="scroll beside-evidence">{children}</div>
      {span && (
        <aside className="evidence" aria-label="Evidence">
          <div className="row evidence-bar">
            <span className="faint small grow">Evidence</span>
            <SpanLink span={span}>Open in the trace</SpanLink>
            <button type="button" className="icon-button" aria-label="Close the evidence" onClick={close}>
              <X />
            </button>
          </div>
          <SpanDetail span={span} />
        </aside>
      )}
    </div>
  );
}
