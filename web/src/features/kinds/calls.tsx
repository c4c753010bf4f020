import { count } from "../../lib/format";
import { asText } from "../../lib/json";
import { field, listed, word } from "./attributes";
import { Field, type OfSpan, Panel, Readable, Row } from "./Fields";

const TOKEN_PARTS = {
  "gen_ai.usage.cache_write.input_tokens": "written to the cache",
  "gen_ai.usage.reasoning.output_tokens": "for reasoning",
};
const CUT_SHORT = ["length", "max_tokens", "content_filter"];

export function ModelCall({ span }: OfSpan) {
  const reasons = listed(field(span, "gen_ai.response.finish_reasons")).map((reason) => asText(reason));
  const isCut = reasons.some((reason) => CUT_SHORT.includes(reason));
  const parts = Object.entries(TOKEN_PARTS).flatMap(([name, use]) => {
    const tokens = Number(word(span, name));
    return tokens > 0 ? `${count(tokens)} ${use}` : [];
  });
  return (
    <Panel title="Call">
      <dl className="fields">
        <Row name="Parameters">
          {Object.keys(span.parameters).length > 0 && <Readable value={span.parameters} />}
        </Row>
        <Row name="Stopped for">
          {reasons.length > 0 && (
            <span className={isCut ? "warn" : undefined}>
              {reasons.join(", ")}
              {isCut && ": the reply was cut short"}
            </span>
          )}
        </Row>
        <Row name="Of the tokens">{parts.join(", ")}</Row>
        <Field span={span} name="Output type" attribute="gen_ai.output.type" />
        <Field span={span} name="Retries" attribute="butfor.llm.retries" />
        <Field span={span} name="Endpoint" attribute="butfor.llm.endpoint" id />
        <Field span={span} name="Response id" attribute="gen_ai.response.id" id />
      </dl>
    </Panel>
  );
}

export function Tool({ span }: OfSpan) {
  return (
    <Panel title="Tool">
      <dl className="fields">
        <Field span={span} name="Effect" attribute="butfor.action.effect" />
        <Field span={span} name="Version" attribute="butfor.tool.version" />
        <Field span={span} name="Provider" attribute="butfor.tool.provider" />
        <Field span={span} name="Configuration" attribute="butfor.tool.configuration" />
        <Field span={span} name="Hands off to" attribute="gen_ai.transfer.target.name" />
      </dl>
    </Panel>
  );
}

export function Retrieval({ span }: OfSpan) {
  return (
    <Panel title="Search">
      <dl className="fields">
        <Field span={span} name="Source" attribute="gen_ai.data_source.id" />
        <Field span={span} name="Query" attribute="gen_ai.retrieval.query.text" />
        <Field span={span} name="Filters" attribute="butfor.retrieval.filters" />
      </dl>
    </Panel>
  );
}
