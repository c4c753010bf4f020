import { useQuery } from "@tanstack/react-query";
import { queries } from "../../api/queries";
import type { SpanRef, SpanView } from "../../api/types";
import { shortId } from "../../lib/format";
import { Badge } from "../../ui/marks";
import { Gradually } from "../../ui/paging";
import { Text } from "../../ui/Text";
import { Time } from "../../ui/Time";
import { Value } from "../../ui/Value";
import { MessageView } from "../conversation/MessageView";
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

function Documents({ documents }: { documents: SpanView["documents"] }) {
  return (
    <Fold title="Documents" value={documents}>
      <Gradually items={documents}>
        {({ id, score, content, metadata }, index) => (
          <div key={index} className="card card-row stack">
            <div className="row">
              <code className="truncate grow">{id ?? `Document ${index + 1}`}</code>
              {score !== null && <Badge>score {Number(score.toPrecision(4))}</Badge>}
            </div>
            {content && <Text text={content} limit={500} />}
            {metadata != null && <Value value={metadata} />}
          </div>
        )}
      </Gradually>
    </Fold>
  );
}

function Events({ span }: { span: SpanView }) {
  return (
    <Fold title="Events" value={span.events} closed={span.status !== "error"}>
      <Gradually items={span.events}>
        {({ name, time, attributes, body }, index) => (
          <div key={index} className="stack">
            <div className="row small">
              <code className="truncate grow">{name}</code>
              <span className="faint">
                <Time at={time} />
              </span>
            </div>
            {body != null && <Value value={body} />}
            {Object.keys(attributes).length > 0 && <Value value={attributes} />}
          </div>
        )}
      </Gradually>
    </Fold>
  );
}

const RECENT_MESSAGES = 2;

export function SpanBody({ span }: { span: SpanView }) {
  const { tool, messages, input_message_count: inputs } = span;
  const earlier = inputs > RECENT_MESSAGES + 1 ? inputs - RECENT_MESSAGES : 0;
  const hasContent =
    Boolean(tool || messages.length || span.documents.length) || (span.input ?? span.output) != null;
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
        <Fold title="Input" value={span.input} closed={inputs > 0} />
      )}
      <Messages title="Output messages" messages={messages.slice(inputs)} />
      <Documents documents={span.documents} />
      {tool ? (
        <Fold title="Result" value={tool.result} evenEmpty />
      ) : (
        <Fold
          title="Output"
          value={span.output}
          closed={messages.length > inputs || span.documents.length > 0}
        />
      )}
      <Fold
        title="Evidence"
        value={{ ...span.details, ...span.evidence }}
        closed={hasContent && span.kind !== "action"}
      />
      <Events span={span} />
      <Fold title="Tools offered" value={span.tool_definitions} closed />
      <Fold title="Parameters" value={span.parameters} closed />
      <Fold title="Attributes" value={span.attributes} closed={hasContent} />
      <Fold title="Resource" value={span.resource} closed />
      <p className="fold faint small prose">
        Read as {span.dialect || "plain OpenTelemetry"}
        {span.emitter && `, sent by ${span.emitter}`}
      </p>
    </>
  );
}
