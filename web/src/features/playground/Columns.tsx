import { type LucideIcon, Pin, PinOff, Save, Square } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Badge, Notice } from "../../ui/marks";
import { Text } from "../../ui/Text";
import { Value } from "../../ui/Value";
import { AnswerView } from "./AnswerView";
import { recordedResult } from "./answers";
import type { Answer, RecordedCall, RecordedResult } from "./queries";
import type { Thread } from "./useThreads";

export function Column({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ReactNode;
  children: ReactNode;
}) {
  return (
    <section className="card playground-column" aria-label={title}>
      <header className="card-row card-head row">
        <strong className="truncate grow" title={title}>
          {title}
        </strong>
        {aside}
      </header>
      <div className="card-row stack">{children}</div>
    </section>
  );
}

export function RecordedColumn({ call }: { call: RecordedCall }) {
  return (
    <Column
      title="Recorded"
      aside={
        <span className="faint small truncate" title={call.answer.model}>
          {call.answer.model}
        </span>
      }
    >
      {call.error && <Notice tone="bad">{call.error}</Notice>}
      <AnswerView answer={call.answer} />
    </Column>
  );
}

interface ReplyProps {
  answer: Answer;
  results: RecordedResult[];
  onReply: (replies: string[]) => void;
}

function AwaitingReply({ answer, results, onReply }: ReplyProps) {
  const recorded = answer.tool_calls.map((call) => recordedResult(call, results));
  const hasCalls = recorded.length > 0;
  const [replies, setReplies] = useState(hasCalls ? recorded.map((one) => one?.result ?? "") : [""]);
  const canContinue = hasCalls || replies[0] !== "";
  const field = (at: number, label: string) => (
    <textarea
      className="field template-text"
      aria-label={label}
      placeholder={label}
      value={replies[at]}
      onChange={(event) => setReplies(replies.with(at, event.target.value))}
      onKeyDown={(event) => {
        if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
        event.preventDefault(); // or the page would begin every conversation anew
        if (canContinue) onReply(replies);
      }}
    />
  );
  const resultField = (at: number) => (
    <>
      {field(at, `Result of ${answer.tool_calls[at]?.name}`)}
      {recorded[at] && recorded[at].result === replies[at] && (
        <span className={recorded[at].isForSameArguments ? "faint small" : "warn small"}>
          {recorded[at].isForSameArguments ? "As recorded" : "Recorded for other arguments"}
        </span>
      )}
    </>
  );
  return (
    <>
      <AnswerView answer={answer} below={resultField} />
      {!hasCalls && field(0, "Say more")}
      {canContinue && (
        <button type="button" className="button" onClick={() => onReply(replies)}>
          Continue
        </button>
      )}
    </>
  );
}

function Act({ label, Icon, onClick }: { label: string; Icon: LucideIcon; onClick: () => void }) {
  return (
    <button type="button" className="icon-button" title={label} aria-label={label} onClick={onClick}>
      <Icon />
    </button>
  );
}

function EarlierTurns({ thread }: { thread: Thread }) {
  return thread.earlier.map(({ answer, replies }, turn) => (
    <div key={turn} className="stack playground-turn">
      <AnswerView answer={answer} below={(at) => <Value value={replies[at]} />} />
      {!answer.tool_calls.length && (
        <p className="playground-said">
          <Text text={replies[0] ?? ""} />
        </p>
      )}
    </div>
  ));
}

interface PinnedProps {
  title: string;
  thread: Thread;
  onUnpin: () => void;
}

export function PinnedColumn({ title, thread, onUnpin }: PinnedProps) {
  const { prompt, variables } = thread.filled;
  const asked = { prompt: prompt.text ?? prompt.messages, variables, ...prompt.parameters };
  return (
    <Column title={`Pinned: ${title}`} aside={<Act label="Unpin" Icon={PinOff} onClick={onUnpin} />}>
      <EarlierTurns thread={thread} />
      <AnswerView answer={thread.answer} />
      <details>
        <summary className="faint small">What it was asked</summary>
        <Value value={asked} />
      </details>
    </Column>
  );
}

interface ThreadProps {
  title: string;
  thread: Thread;
  results: RecordedResult[];
  isPinned: boolean;
  onPin: () => void;
  onProceed: (replies?: string[]) => void;
  onStop: () => void;
  onSave?: () => void;
}

export function ThreadColumn(props: ThreadProps) {
  const { title, thread, results, isPinned, onPin, onProceed, onStop, onSave } = props;
  const { answer, state, error } = thread;
  const aside = (
    <>
      {state === "running" && <Act label="Stop this model" Icon={Square} onClick={onStop} />}
      {state === "stopped" && <Badge>Stopped</Badge>}
      {state === "done" && (
        <Act
          label={isPinned ? "Unpin" : "Pin beside the next runs"}
          Icon={isPinned ? PinOff : Pin}
          onClick={onPin}
        />
      )}
      {state !== "running" && onSave && <Act label="Save with this model" Icon={Save} onClick={onSave} />}
    </>
  );
  return (
    <Column title={title} aside={aside}>
      <EarlierTurns thread={thread} />
      {state === "done" ? (
        <AwaitingReply answer={answer} results={results} onReply={onProceed} />
      ) : (
        <AnswerView answer={answer} />
      )}
      {state === "running" && (
        <span className="faint small" role="status">
          Answering…
        </span>
      )}
      {error && <Notice tone="bad">{error}</Notice>}
      {state !== "done" && state !== "running" && (
        <button type="button" className="button" onClick={() => onProceed()}>
          Try again
        </button>
      )}
    </Column>
  );
}
