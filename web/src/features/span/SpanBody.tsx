import { useQuery } from "@tanstack/react-query";
import { queries } from "../../api/queries";
import type { SpanRef, SpanView } from "../../api/types";
import { shortId } from "../../lib/format";
import { Badge } from "../../ui/marks";
import { Gradually } from "../../ui/paging";
import { Time } from "../../ui/Time";
import { MessageView } from "../conversation/MessageView";
import { ModelCall, Tool } from "../kinds/calls";
import { Documents } from "../kinds/Documents";
import { hasOwnView, KindView } from "../kinds/KindView";
import { Events } from "./Events";
import { Fold } from "./Fold";
import { SpanLink } from "./SpanLink";

const LINKS_NAMED = 10;

function Related({
  relation,
  span,
  from,
  named,
}: {
  relation: string;
  span: SpanRef;
  from: SpanView;
  named: boolean;
}) {
  const other = useQuery({ ...queries.span(span), enabled: named });
  return (
    <div className="row small">
      <span className="faint nowrap">{relation}</span>
      <SpanLink span={span}>{other.data?.name ?? span.span_id}</SpanLink>
      {span.trace_id !== from.trace_id && (
        <span className="faint nowrap">
          in run <code>{shortId(span.trace_id)}</code>
        </span>
      )}
      {other.data && (
        <span className="faint push">
          <Time at={other.data.started_at} />
        </span>
      )}
      {other.error && <Badge>not stored</Badge>}
    </div>
  );
}

function Messages({
  title,
  messages,
  closed,
}: {
  title: string;
  messages: SpanView["messages"];
  closed?: boolean;
}) {
  return (
    <Fold title={title} value={messages} closed={closed}>
      <Gradually items={messages}>
        {(message, index) => <MessageView key={index} message={message} />}
      </Gradually>
    </Fold>
  );
}

const RECENT_MESSAGES = 2;

export function SpanBody({ span }: { span: SpanView }) {
  const { tool, messages, input_message_count: inputs } = span;
  const earlier = inputs > RECENT_MESSAGES + 1 ? inputs - RECENT_MESSAGES : 0;
  const hasContent =
    Boolean(tool || messages.length || span.documents.length) ||
    hasOwnView(span) ||
    (span.input ?? span.output) != null;
  const isQueryShown = span.kind === "retrieval" && "gen_ai.retrieval.query.text" in span.attributes;
  const purpose = span.details["butfor.content.purpose"];
  const related = [
    ...span.links.map((other) => ({ relation: "Links to", span: other })),
    ...span.linked_from.map((other) => ({ relation: "Linked from", span: other })),
  ];
  return (
    <>
      {span.duplicate_of && (
        <p className="fold muted small">
          Another layer of instrumentation recorded this call too, as span <code>{span.duplicate_of}</code>.
          It counts once.
        </p>
      )}
      <KindView span={span} />
      <Fold title="Links" value={related}>
        <Gradually items={related}>
          {(link, index) => <Related key={index} {...link} from={span} named={index < LINKS_NAMED} />}
        </Gradually>
      </Fold>
      <Messages title="Earlier messages" messages={messages.slice(0, earlier)} closed />
      <Messages title="Input messages" messages={messages.slice(earlier, inputs)} />
      {tool ? (
        <Fold title="Arguments" value={tool.arguments} evenEmpty />
      ) : (
        <Fold title="Input" value={span.input} closed={inputs > 0 || isQueryShown} />
      )}
      <Messages title="Output messages" messages={messages.slice(inputs)} />
      <Documents span={span} />
      {tool ? (
        <Fold title="Result" value={tool.result} evenEmpty />
      ) : (
        <Fold
          title="Output"
          value={span.output}
          closed={messages.length > inputs || span.documents.length > 0}
        />
      )}
      {tool && <Tool span={span} />}
      {span.model && <ModelCall span={span} />}
      <Events span={span} />
      <Fold title="Tools offered" value={span.tool_definitions} closed />
      <Fold title="Attributes" value={span.attributes} closed={hasContent} />
      <Fold title="Resource" value={span.resource} closed />
      <p className="fold faint small prose">
        {span.emitter ? `Sent by ${span.emitter}` : "Sent"}{" "}
        {span.dialect ? `in the ${span.dialect} dialect` : "as plain OpenTelemetry"}.
        {purpose && ` Its content is kept for ${purpose}.`}
      </p>
    </>
  );
}
