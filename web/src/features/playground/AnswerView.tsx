import { Wrench } from "lucide-react";
import type { ReactNode } from "react";
import { cost, count, duration } from "../../lib/format";
import { Fact } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { Text } from "../../ui/Text";
import { Value } from "../../ui/Value";
import type { Answer } from "./queries";

function Figures({ answer }: { answer: Answer }) {
  const { input_tokens: given, output_tokens: answered, first_token_ms, duration_ms } = answer;
  if (duration_ms === null) return null;
  return (
    <dl className="facts">
      <Fact name="Tokens">{given !== null && `${count(given)} in, ${count(answered ?? 0)} out`}</Fact>
      <Fact name="Cost">{given !== null && (answer.cost === null ? "no price" : cost(answer.cost))}</Fact>
      <Fact name="First token">{first_token_ms !== null && duration(first_token_ms)}</Fact>
      <Fact name="Took">{duration(duration_ms)}</Fact>
    </dl>
  );
}

export function AnswerView({ answer, below }: { answer: Answer; below?: (call: number) => ReactNode }) {
  const { text, reasoning, tool_calls, notes, duration_ms } = answer;
  const isEmpty = duration_ms !== null && !text && !tool_calls.length && !notes.length;
  return (
    <div className="stack">
      {reasoning && (
        <details className="muted" open={!text && !tool_calls.length}>
          <summary className="faint small">Reasoning</summary>
          <span className="prose">{reasoning}</span>
        </details>
      )}
      {text && <Text text={text} limit={100_000} />}
      {isEmpty && <p className="faint">No words and no call.</p>}
      {tool_calls.map((call, at) => (
        <div key={at} className="stack playground-call">
          <div className="row">
            <Wrench /> <code className="truncate">{call.name}</code>
          </div>
          <Value value={call.arguments} />
          {below?.(at)}
        </div>
      ))}
      {notes.map((note) => (
        <Notice key={note} tone="warn">
          {note}
        </Notice>
      ))}
      <Figures answer={answer} />
    </div>
  );
}
