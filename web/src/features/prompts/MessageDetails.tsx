import { Wrench } from "lucide-react";
import { asText } from "../../lib/json";
import { Value } from "../../ui/Value";
import type { PromptMessage } from "./content";

/** What a message has besides its role and content. */
export function MessageDetails({ message: { name, tool_call_id, tool_calls } }: { message: PromptMessage }) {
  return (
    <>
      {name && <p className="faint small truncate">Named {name}</p>}
      {tool_call_id && <p className="faint small truncate">Answers the call {tool_call_id}</p>}
      {tool_calls?.map((call, index) => (
        <div key={index} className="stack">
          <div className="row">
            <Wrench className="faint" />{" "}
            <code className="truncate">{asText(call?.function?.name ?? "")}</code>
          </div>
          <Value value={call?.function?.arguments ?? call} />
        </div>
      ))}
    </>
  );
}
