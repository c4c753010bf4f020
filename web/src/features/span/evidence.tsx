import { Link, useNavigate, useSearch } from "@tanstack/react-router";
import { X } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import type { SpanRef } from "../../api/types";
import { useKeys } from "../../lib/keys";
import { Sought } from "../../ui/Text";
import { SpanDetail } from "./SpanDetail";
import { SpanLink } from "./SpanLink";

function parameter({ trace_id, span_id }: SpanRef): string {
  return `${trace_id}-${span_id}`;
}

interface LinkProps extends Pick<ComponentProps<"a">, "className" | "title" | "children"> {
  span: SpanRef;
  /** Words to mark in the span. */
  find?: string;
}

/** Opens a span beside the page. The page must be inside `WithEvidence`. */
export function EvidenceLink({ span, find, ...rest }: LinkProps) {
  return (
    <Link
      to="."
      search={(search) => ({ ...search, evidence: parameter(span), find })}
      activeOptions={{ explicitUndefined: true }}
      {...rest}
    />
  );
}

export function WithEvidence({ children }: { children: ReactNode }) {
  const navigate = useNavigate();
  const { evidence, find = "" } = useSearch({ strict: false });
  const [trace_id, span_id] = evidence?.split("-") ?? [];
  const span = trace_id && span_id ? { trace_id, span_id } : undefined;
  const close = () =>
    navigate({ to: ".", search: (search) => ({ ...search, evidence: undefined, find: undefined }) });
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
          <Sought value={find}>
            <SpanDetail span={span} />
          </Sought>
        </aside>
      )}
    </div>
  );
}
