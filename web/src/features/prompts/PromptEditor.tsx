import { ArrowDown, ArrowUp, Plus, X } from "lucide-react";
import { useState } from "react";
import { label } from "../../lib/format";
import { Segmented } from "../../ui/Segmented";
import { asType, type Draft, type PromptMessage } from "./content";
import { MessageDetails } from "./MessageDetails";
import "./editor.css";

const ROLES = ["system", "developer", "user", "assistant", "tool"];
const TYPES = [
  { value: "chat", label: "Chat" },
  { value: "text", label: "Text" },
] satisfies { value: Draft["type"]; label: string }[];
const HINTS: Record<string, string> = {
  system: "You answer questions about orders.",
  user: "{{question}}",
};

interface MessageProps {
  message: PromptMessage;
  number: number;
  change: (message: PromptMessage) => void;
}

function MessageFields({ message, number, change }: MessageProps) {
  const { role = "", content, placeholder } = message;
  if (placeholder !== undefined) {
    return (
      <>
        <span className="faint small template-role">Placeholder</span>
        <input
          className="field mono"
          aria-label={`Name of the placeholder in message ${number}`}
          title="The application passes a list of messages under this name"
          value={placeholder}
          onChange={(event) => change({ placeholder: event.target.value })}
        />
      </>
    );
  }
  return (
    <>
      <select
        className="field"
        aria-label={`Role of message ${number}`}
        value={role}
        onChange={(event) => change({ ...message, role: event.target.value })}
      >
        {[...new Set([...ROLES, role])].map((one) => (
          <option key={one} value={one}>
            {label(one)}
          </option>
        ))}
      </select>
      <div className="stack">
        <textarea
          className="field template-text"
          aria-label={`Message ${number}`}
          placeholder={HINTS[role]}
          spellCheck={false}
          value={content}
          onChange={(event) => change({ ...message, content: event.target.value })}
        />
        <MessageDetails message={message} />
      </div>
    </>
  );
}

function Messages({
  messages,
  change,
}: {
  messages: PromptMessage[];
  change: (all: PromptMessage[]) => void;
}) {
  const nextRole = messages.at(-1)?.role === "user" ? "assistant" : "user";
  const lastQuestion = messages.at(-1)?.role === "user" ? -1 : messages.length;
  const moved = (from: number, to: number) =>
    messages.toSpliced(from, 1).toSpliced(to, 0, messages[from] as PromptMessage);
  const tools = (at: number) => [
    { verb: "Move up", Icon: ArrowUp, can: at > 0, result: () => moved(at, at - 1) },
    { verb: "Move down", Icon: ArrowDown, can: at < messages.length - 1, result: () => moved(at, at + 1) },
    { verb: "Remove", Icon: X, can: messages.length > 1, result: () => messages.toSpliced(at, 1) },
  ];
  return (
    <>
      <ol className="stack">
        {messages.map((message, at) => (
          <li key={at} className="template-message">
            <MessageFields
              message={message}
              number={at + 1}
              change={(one) => change(messages.with(at, one))}
            />
            <div className="template-tools">
              {tools(at).map(({ verb, Icon, can, result }) => (
                <button
                  key={verb}
                  type="button"
                  className="icon-button"
                  title={verb}
                  aria-label={`${verb}: message ${at + 1}`}
                  disabled={!can}
                  onClick={() => change(result())}
                >
                  <Icon />
                </button>
              ))}
            </div>
          </li>
        ))}
      </ol>
      <div className="row">
        <button
          type="button"
          className="button"
          onClick={() => change([...messages, { role: nextRole, content: "" }])}
        >
          <Plus /> Message
        </button>
        <button
          type="button"
          className="button"
          title="Where the application puts earlier messages"
          onClick={() => change(messages.toSpliced(lastQuestion, 0, { placeholder: "history" }))}
        >
          <Plus /> History
        </button>
      </div>
    </>
  );
}

interface JsonProps {
  name: string;
  hint: string;
  text: string;
  change: (text: string) => void;
}

function JsonField({ name, hint, text, change }: JsonProps) {
  const [startsOpen] = useState(text !== "" && text.length < 400);
  return (
    <details className="template-json" open={startsOpen}>
      <summary className="muted small">
        {name} {!text.trim() && <span className="faint">none</span>}
      </summary>
      <textarea
        className="field template-text"
        aria-label={`${name}, as JSON`}
        placeholder={hint}
        spellCheck={false}
        value={text}
        onChange={(event) => change(event.target.value)}
      />
    </details>
  );
}

interface Props {
  draft: Draft;
  onChange: (draft: Draft) => void;
  hidesModel?: boolean;
}

export function PromptEditor({ draft, onChange, hidesModel }: Props) {
  const set = (changed: Partial<Draft>) => onChange({ ...draft, ...changed });
  return (
    <div className="stack prompt-editor">
      <div className="row wrap">
        <Segmented
          label="Kind of template"
          options={TYPES}
          value={draft.type}
          onChoose={(type) => onChange(asType(draft, type))}
        />
        <span className="faint small">
          <code>{"{{name}}"}</code> is a variable
        </span>
        {!hidesModel && (
          <label className="row push muted small">
            Model
            <input
              className="field mono template-model"
              placeholder="Left to the application"
              value={draft.model}
              onChange={(event) => set({ model: event.target.value })}
            />
          </label>
        )}
      </div>
      {draft.type === "chat" ? (
        <Messages messages={draft.messages} change={(messages) => set({ messages })} />
      ) : (
        <textarea
          className="field template-text tall"
          aria-label="Text"
          placeholder="Summarise this ticket: {{ticket}}"
          spellCheck={false}
          value={draft.text}
          onChange={(event) => set({ text: event.target.value })}
        />
      )}
      <JsonField
        name="Parameters"
        hint='{"temperature": 0}'
        text={draft.parameters}
        change={(parameters) => set({ parameters })}
      />
      <JsonField
        name="Tools"
        hint='[{"type": "function", "function": {"name": "get_order", "parameters": {"type": "object"}}}]'
        text={draft.tools}
        change={(tools) => set({ tools })}
      />
    </div>
  );
}
