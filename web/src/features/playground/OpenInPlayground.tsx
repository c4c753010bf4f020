import { Link } from "@tanstack/react-router";
import { Play } from "lucide-react";
import type { SpanRef } from "../../api/types";
import { useMay, useMe } from "../people/me";

export function OpenInPlayground({ span }: { span: SpanRef }) {
  const { tenant } = useMe();
  if (!useMay("judge", "content", "evidence") || tenant) return null;
  return (
    <Link to="/playground" search={{ trace: span.trace_id, span: span.span_id }} className="button">
      <Play /> Open in playground
    </Link>
  );
}
