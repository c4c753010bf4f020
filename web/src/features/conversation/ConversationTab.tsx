import { useQuery } from "@tanstack/react-query";
import { getRouteApi, Link } from "@tanstack/react-router";
import { useMemo } from "react";
import { queries } from "../../api/queries";
import type { SpanRow, Turn } from "../../api/types";
import { useRowKeys } from "../../lib/keys";
import { Snippet } from "../../ui/copy";
import { Gradually } from "../../ui/paging";
import { Empty, Loaded } from "../../ui/states";
import { DoctorLink } from "../doctor/DoctorLink";
import { equals } from "../filter/completion";
import { useRun } from "../run/useRun";
import { SpanName } from "../span/SpanName";
import { MessageView } from "./MessageView";

const route = getRouteApi("/runs/$traceId/conversation");

function reveal(element: HTMLElement | null) {
  element?.scrollIntoView({ block: "center" });
}

/** The span's first turn. A span that has none of its own gets the first turn that came after it began. */
function turnOf(span: SpanRow | undefined, turns: Turn[], spans: Map<string, SpanRow>): number {
  if (!span) return -1;
  const own = turns.findIndex(({ span_id }) => span_id === (span.duplicate_of ?? span.span_id));
  return own >= 0
    ? own
    : turns.findIndex(({ span_id }) => (spans.get(span_id)?.offset_ms ?? -1) >= span.offset_ms);
}

function Turns({ turns }: { turns: Turn[] }) {
  const { traceId, trace } = useRun();
  const spans = useMemo(() => new Map(trace.data?.spans.map((span) => [span.span_id, span])), [trace.data]);
  const target = turnOf(spans.get(route.useSearch().span ?? ""), turns, spans);
  return (
    <div className="conversation">
      <Gradually items={turns} reach={target}>
        {(turn, index) => {
          const span = spans.get(turn.span_id);
          const source = span && (
            <Link
              to="/runs/$traceId"
              params={{ traceId }}
              search={{ span: span.span_id }}
              className="row turn-source"
              title="Open in the trace"
              data-stop
            >
              <SpanName span={span} />
            </Link>
          );
          return (
            <article
              key={index}
              className="turn"
              ref={index === target ? reveal : undefined}
              aria-current={turn.span_id === turns[target]?.span_id}
            >
              <MessageView message={turn} aside={source} />
            </article>
          );
        }}
      </Gradually>
    </div>
  );
}

function NoMessages() {
  const workflow = useRun().trace.data?.workflow;
  return (
    <Empty title="This run recorded no messages">
      <p>
        Prompts and replies are left out until you ask for them. With Butfor's SDK, say why you keep them:
      </p>
      <Snippet code={'butfor.init("my-agent", content_purpose="investigating failures")'} />
      <p>Other libraries have a switch of their own. The doctor names the one for whatever sent this run.</p>
      <DoctorLink filter={workflow && equals("workflow", workflow)} />
    </Empty>
  );
}

export function ConversationTab() {
  const conversation = useQuery(queries.conversation(useRun().traceId));
  useRowKeys();
  return (
    <div className="scroll">
      <Loaded query={conversation}>
        {(turns) => (turns.length ? <Turns turns={turns} /> : <NoMessages />)}
      </Loaded>
    </div>
  );
}
