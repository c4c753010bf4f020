import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import type { SpanRef } from "../../api/types";
import { Loaded, NotAllowed } from "../../ui/states";
import { judgeQueries } from "../judges/queries";
import { hindrance, useMe } from "../people/me";
import { draftOf, EMPTY_DRAFT } from "../prompts/content";
import { promptQueries } from "../prompts/queries";
import { SpanLink } from "../span/SpanLink";
import { marked } from "./additions";
import { PromptPicker } from "./PromptPicker";
import { type Model, playgroundQueries, type RecordedCall } from "./queries";
import { Workbench } from "./Workbench";

const route = getRouteApi("/playground");

function OfPrompt({ name, reference, offered }: { name: string; reference: string; offered: Model[] }) {
  // The workbench stays while another version loads, and with it the answers to compare.
  const query = useQuery({ ...promptQueries.version(name, reference), placeholderData: keepPreviousData });
  return (
    <Loaded query={query} title="Playground">
      {(opened) => {
        const stored = { name, version: opened.version };
        // The address names the place, so that a label that moves takes no edit away.
        const place = `${name}@${reference}`;
        return (
          <Workbench
            {...{ place, offered, stored }}
            start={draftOf(opened)}
            source={<PromptPicker opened={stored} />}
          />
        );
      }}
    </Loaded>
  );
}

function startOf(call: RecordedCall) {
  const isRecorded = call.messages !== null || call.text !== null;
  const draft = draftOf(isRecorded ? call : { ...call, messages: EMPTY_DRAFT.messages });
  return { ...draft, messages: marked(draft.messages, call.additions) };
}

function OfCall({ span, offered }: { span: SpanRef; offered: Model[] }) {
  const place = `${span.trace_id} ${span.span_id}`;
  return (
    <Loaded query={useQuery(playgroundQueries.recordedCall(span))} title="Playground">
      {(recorded) => {
        const { prompt_name: name, prompt_version: version } = recorded;
        return (
          <Workbench
            key={place}
            {...{ place, offered, recorded }}
            start={startOf(recorded)}
            stored={name && version ? { name, version } : undefined}
            source={<SpanLink span={span}>The recorded call</SpanLink>}
          />
        );
      }}
    </Loaded>
  );
}

export function PlaygroundPage() {
  const { prompt, version = "latest", trace, span } = route.useSearch();
  const me = useMe();
  const models = useQuery(judgeQueries.models());
  const confined = me.tenant
    ? "Models are paid for by the whole project, and you are confined to one tenant."
    : "";
  const reason = hindrance(me, "judge", "content") ?? confined;
  if (reason) return <NotAllowed reason={reason} />;
  return (
    <Loaded query={models} title="Playground">
      {(found) => {
        const offered = found.map(({ provider, model }) => ({ provider, model }));
        if (trace && span) return <OfCall span={{ trace_id: trace, span_id: span }} offered={offered} />;
        if (prompt) return <OfPrompt key={prompt} name={prompt} reference={version} offered={offered} />;
        return <Workbench place="" start={EMPTY_DRAFT} offered={offered} source={<PromptPicker />} />;
      }}
    </Loaded>
  );
}
