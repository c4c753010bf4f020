import { CornerDownRight, Wrench } from "lucide-react";
import type { ReactNode } from "react";
import type { Message } from "../../api/types";
import { label } from "../../lib/format";
import { asText } from "../../lib/json";
import { CopyButton } from "../../ui/copy";
import { MEDIA_REFERENCE, Media, mediaUrl } from "../../ui/Media";
import { Text } from "../../ui/Text";
import { Value } from "../../ui/Value";
import "./conversation.css";

type Part = Message["parts"][number];

/** Only what the record itself holds is shown. An address of another host stays text. */
function attachmentUrl(part: Part): string | undefined {
  const source = asText(part.content ?? part.uri ?? "");
  const [stored] = source.matchAll(MEDIA_REFERENCE);
  if (stored?.[1]) return mediaUrl(stored[1]);
  if (/^data:(image|audio|video)\//.test(source)) return source;
  const isInline = part.type === "blob" && /^[\w+/=]+$/.test(source);
  return isInline ? `data:${asText(part.mime_type ?? "")};base64,${source}` : undefined;
}

function PartView({ part, role }: { part: Part; role: string }) {
  switch (part.type) {
    case "text":
      return <Text text={asText(part.content ?? "")} limit={role === "system" ? 160 : undefined} />;
    case "reasoning":
      return (
        <div className="reasoning">
          <span className="faint small">Reasoning</span>
          <Text text={asText(part.content ?? "")} limit={400} />
        </div>
      );
    case "tool_call":
      return (
        <div className="tool-part">
          <div className="row">
            <Wrench /> <code className="truncate">{asText(part.name ?? "")}</code>{" "}
            <code className="faint truncate">{asText(part.id ?? "")}</code>
          </div>
          {part.arguments != null && <Value value={part.arguments} />}
        </div>
      );
    case "tool_call_response":
      return (
        <div className="tool-part">
          <div className="row">
            <CornerDownRight /> <code className="faint truncate">{asText(part.id ?? "result")}</code>
          </div>
          <Value value={part.response} />
        </div>
      );
    default: {
      const url = attachmentUrl(part);
      return url ? (
        <Media url={url} type={asText(part.mime_type ?? part.modality ?? "")} />
      ) : (
        <Value value={part} />
      );
    }
  }
}

export function MessageView({ message, aside }: { message: Message; aside?: ReactNode }) {
  const texts = message.parts.flatMap((part) => (part.type === "text" ? asText(part.content ?? "") : []));
  return (
    <div className="message" data-role={message.role}>
      <span className="message-role truncate">{label(message.role)}</span>
      <div className="stack message-body">
        {message.parts.map((part, index) => (
          <PartView key={index} part={part} role={message.role} />
        ))}
        {texts.length > 0 && <CopyButton text={() => texts.join("\n")} label="Copy the message" />}
      </div>
      {aside}
    </div>
  );
}
