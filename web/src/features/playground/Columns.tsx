import { Save, Square } from "lucide-react";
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
  const field = (at: number, label: string) => (
    <textarea
      className="field template-text"
      aria-label={label}
      placeholder={label}
      value={replies[at]}
      onChange={(event) => setReplies(replies.with(at, event.target.value))}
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
      {(hasCalls || replies[0]) && (
        <button type="button" className="button" onClick={() => onReply(replies)}>
          Continue
        </button>
      )}
    </>
  );
}

interface ThreadProps {
  title: string;
  thread: Thread;
  results: RecordedResult[];
  onProceed: (replies?: string[]) => void;
  onStop: () => void;
  onSave?: () => void;
}

export function ThreadColumn({ title, thread, results, onProceed, onStop, onSave }: ThreadProps) {
  const { earlier, answer, state, error } = thread;
  const [label, Icon, act] =
    state === "running"
      ? (["Stop this model", Square, onStop] as const)
      : ["Save with this model", Save, onSave];
  const aside = (
    <>
      {state === "stopped" && <Badge>Stopped</Badge>}
      {act && (
        <button type="button" className="icon-button" title={label} aria-label={label} onClick={act}>
          <Icon />
        </button>
      )}
    </>
  );
  return (
    <Column title={title} aside={aside}>
      {earlier.map(({ answer, replies }, turn) => (
        <div key={turn} className="stack playground-turn">
          <AnswerView answer={answer} below={(at) => <Value value={replies[at]} />} />
          {!answer.tool_calls.length && (
            <p className="playground-said">
              <Text text={replies[0] ?? ""} />
            </p>
          )}
        </div>
      ))}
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
