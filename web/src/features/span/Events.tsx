import type { SpanView } from "../../api/types";
import { CopyButton } from "../../ui/copy";
import { Gradually } from "../../ui/paging";
import { Text } from "../../ui/Text";
import { Time } from "../../ui/Time";
import { Value } from "../../ui/Value";
import { Fold } from "./Fold";

const STACK_TRACE = "exception.stacktrace";
const STACK_TRACE_SHOWN = 6000;

function Event({ event: { name, time, attributes, body } }: { event: SpanView["events"][number] }) {
  const { [STACK_TRACE]: stack, ...others } = attributes;
  const isStack = typeof stack === "string";
  const rest = isStack ? others : attributes;
  return (
    <div className="stack">
      <div className="row small">
        <code className="truncate grow">{name}</code>
        <span className="faint">
          <Time at={time} />
        </span>
      </div>
      {body != null && <Value value={body} />}
      {Object.keys(rest).length > 0 && <Value value={rest} />}
      {isStack && (
        <div className="value-box mono">
          <Text text={stack} limit={STACK_TRACE_SHOWN} />
          <CopyButton text={() => stack} label="Copy the stack trace" />
        </div>
      )}
    </div>
  );
}

export function Events({ span }: { span: SpanView }) {
  return (
    <Fold title="Events" value={span.events} closed={span.status !== "error"}>
      <Gradually items={span.events}>{(event, index) => <Event key={index} event={event} />}</Gradually>
    </Fold>
  );
}
