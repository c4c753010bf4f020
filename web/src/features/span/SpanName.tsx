import type { SpanRow } from "../../api/types";
import { KindIcon } from "../../ui/marks";

/** Some emitters give every call one name, such as "ai.toolCall". Then the tool or the model follows it. */
export function SpanName({ span }: { span: SpanRow }) {
  const subject = span.tool?.name ?? span.model?.requested ?? span.model?.response;
  return (
    <>
      <KindIcon kind={span.kind} />
      <span className={span.status === "error" ? "truncate bad" : "truncate"} title={span.error ?? span.name}>
        {span.name} {subject && !span.name.includes(subject) && <span className="faint">{subject}</span>}
      </span>
    </>
  );
}
