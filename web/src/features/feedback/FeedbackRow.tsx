import { Link } from "@tanstack/react-router";
import { Trash2 } from "lucide-react";
import { useChange } from "../../api/queries";
import { shortId } from "../../lib/format";
import { Notice } from "../../ui/marks";
import { Text } from "../../ui/Text";
import { Time } from "../../ui/Time";
import { useMay } from "../people/me";
import { SpanLink } from "../span/SpanLink";
import { Withheld } from "../span/Withheld";
import { KindBadge } from "./marks";
import { type FeedbackItem, removeFeedback } from "./queries";

const SOURCES: Record<FeedbackItem["source"], string> = {
  application: "through the application",
  browser: "from a browser",
  team: "entered by the team",
};

function Words({ item }: { item: FeedbackItem }) {
  const mayRead = useMay("content");
  if (item.text) return <Text text={item.text} limit={400} />;
  if (item.kind !== "comment" && item.kind !== "correction") return null;
  return mayRead ? <span className="faint">Its text is not on record</span> : <Withheld />;
}

export function FeedbackRow({ item, namesRun }: { item: FeedbackItem; namesRun?: boolean }) {
  const removal = useChange(removeFeedback);
  const mayRemove = useMay("judge");
  const { trace_id, span_id, session_id } = item;
  return (
    <li className="card-row stack">
      <div className="row wrap">
        <KindBadge item={item} />
        {namesRun && item.target !== "session" && (
          <Link to="/runs/$traceId/scores" params={{ traceId: trace_id }} className="link truncate" data-stop>
            {item.workflow} <code>{shortId(trace_id)}</code>
          </Link>
        )}
        {span_id && <SpanLink span={{ trace_id, span_id }}>Span {shortId(span_id)}</SpanLink>}
        {item.target === "session" && session_id && (
          <Link to="/sessions" search={{ id: session_id }} className="link truncate" data-stop>
            Session {session_id}
          </Link>
        )}
        <span className="row push">
          <span className="faint small">
            {item.user_id && `${item.user_id}, `}
            {SOURCES[item.source]} · <Time at={item.given_at} />
          </span>
          {mayRemove && (
            <button
              type="button"
              className="icon-button"
              aria-label="Remove this feedback"
              title="Remove"
              onClick={() => confirm("Remove this feedback for good?") && removal.mutate(item.id)}
            >
              <Trash2 />
            </button>
          )}
        </span>
      </div>
      <Words item={item} />
      {removal.error && <Notice tone="bad">{removal.error.message}</Notice>}
    </li>
  );
}
