import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Link2, MessagesSquare } from "lucide-react";
import { queries } from "../../api/queries";
import type { SpanRef, SpanView } from "../../api/types";
import { cost, count, duration } from "../../lib/format";
import { CopyButton } from "../../ui/copy";
import { Fact } from "../../ui/layout";
import { KindIcon, Notice, StatusBadge } from "../../ui/marks";
import { Loaded } from "../../ui/states";
import { Text } from "../../ui/Text";
import { Time } from "../../ui/Time";
import { SpanSources } from "../blast/links";
import { SpanTrust } from "../issuers/marks";
import { OpenInPlayground } from "../playground/OpenInPlayground";
import { SpanArtifact } from "../prompts/SpanArtifact";
import { SpanBody } from "./SpanBody";
import "./span.css";

function Facts({ span }: { span: SpanView }) {
  const { usage, model } = span;
  return (
    <dl className="facts">
      <Fact name="Kind">{span.kind}</Fact>
      <Fact name="Started">
        <Time at={span.started_at} />
      </Fact>
      <Fact name="Took">{duration(span.duration_ms)}</Fact>
      <Fact name="First token">{span.first_token_ms !== null && duration(span.first_token_ms)}</Fact>
      <Fact name="Model">{model?.response ?? model?.requested}</Fact>
      <Fact name="Requested">{model?.response && model.response !== model.requested && model.requested}</Fact>
      <Fact name="Provider">{model?.provider}</Fact>
      <Fact name="Tokens">
        {usage && `${count(usage.input_tokens)} in, ${count(usage.output_tokens)} out`}
      </Fact>
      <Fact name="Cached">{usage?.cached_input_tokens ? count(usage.cached_input_tokens) : null}</Fact>
      <Fact name="Cost">{usage && (usage.cost === null ? "no price" : cost(usage.cost))}</Fact>
      {Object.entries(span.artifacts).map(([name, version]) => (
        <SpanArtifact key={name} name={name} version={version} />
      ))}
      <Fact name="Span">
        <code>{span.span_id}</code>
      </Fact>
    </dl>
  );
}

function Header({ span }: { span: SpanView }) {
  return (
    <header className="stack span-header">
      <div className="row">
        <KindIcon kind={span.kind} />
        <h2 className="truncate" title={span.name}>
          {span.name}
        </h2>
        <StatusBadge status={span.status} />
        <span className="grow" />
        {span.kind === "llm" && <OpenInPlayground span={span} />}
        {(span.messages.length > 0 || span.tool) && !span.withheld.includes("content") && (
          <Link
            to="/runs/$traceId/conversation"
            params={{ traceId: span.trace_id }}
            search={{ span: span.span_id }}
            className="icon-button"
            title="Show in the conversation"
            aria-label="Show in the conversation"
          >
            <MessagesSquare />
          </Link>
        )}
        <CopyButton
          Icon={Link2}
          label="Copy a link to this span"
          text={() => `${location.origin}/runs/${span.trace_id}?span=${span.span_id}`}
        />
      </div>
      <Facts span={span} />
      <SpanSources span={span} />
      <SpanTrust span={span} />
      {span.withheld.length > 0 && (
        <p className="faint small">
          Withheld from you: any {span.withheld.join(" and ")} that this span holds.
        </p>
      )}
      {span.status !== "ok" && (span.status_message || span.error) && (
        <Notice tone={span.status === "error" ? "bad" : "warn"}>
          <Text text={span.status_message || span.error || ""} limit={400} />
        </Notice>
      )}
    </header>
  );
}

function revealFirstMark(section: HTMLElement | null) {
  section?.querySelector("mark")?.scrollIntoView({ block: "nearest" });
}

export function SpanDetail({ span }: { span: SpanRef }) {
  const detail = useQuery({ ...queries.span(span), placeholderData: keepPreviousData });
  return (
    <Loaded query={detail}>
      {(view) => (
        <section
          key={view.span_id}
          ref={revealFirstMark}
          className="scroll"
          aria-label="Span"
          aria-busy={detail.isPlaceholderData}
        >
          <Header span={view} />
          <SpanBody span={view} />
        </section>
      )}
    </Loaded>
  );
}
