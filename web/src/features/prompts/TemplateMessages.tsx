import { label } from "../../lib/format";
import { Gradually } from "../../ui/paging";
import type { PromptMessage } from "./content";
import { MessageDetails } from "./MessageDetails";
import "./prompts.css";

const VARIABLE = /((?<!\\)\{\{[ \t]*[\p{L}\p{N}_]{1,100}[ \t]*\}\})/u;

function withVariables(text: string) {
  return text.split(VARIABLE).map((piece, index) => (index % 2 ? <var key={index}>{piece}</var> : piece));
}

export function TemplateMessages({
  messages,
  isFilledIn,
}: {
  messages: PromptMessage[];
  isFilledIn?: boolean;
}) {
  return (
    <ol className="card template-messages" aria-label={isFilledIn ? "Filled in" : "Template"}>
      <Gradually items={messages}>
        {({ role, content = "", placeholder, ...others }, index) => (
          <li key={index} className="card-row">
            <span className="faint small">{label(role ?? (placeholder ? "placeholder" : "text"))}</span>
            <div className="stack">
              <p className="prose mono">
                {placeholder ? <var>{placeholder}</var> : isFilledIn ? content : withVariables(content)}
              </p>
              <MessageDetails message={others} />
            </div>
          </li>
        )}
      </Gradually>
    </ol>
  );
}
