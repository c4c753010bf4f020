import { useEffect, useRef, useState } from "react";
import { ApiError, postForLines } from "../../api/client";
import { queryClient } from "../../api/queryClient";
import { judgeQueries } from "../judges/queries";
import { asMessages, blankAnswer, grown } from "./answers";
import type { Answer, Filled, Model, StreamEvent } from "./queries";

/** One model's conversation. It goes on with the prompt as it was when it began. */
export interface Thread {
  model: Model;
  filled: Filled;
  earlier: { answer: Answer; replies: string[] }[];
  answer: Answer;
  state: "running" | "done" | "stopped" | "failed" | "refused";
  error?: string;
}

const BROKEN_OFF = "The connection to the server broke off.";

async function* statesOf(begun: Thread, signal: AbortSignal): AsyncGenerator<Thread> {
  const following = begun.earlier.flatMap(({ answer, replies }) => asMessages(answer, replies));
  const body = { ...begun.filled, ...begun.model, continuation: following };
  let thread = begun;
  try {
    for await (const event of postForLines<StreamEvent>("/playground/runs", body, signal)) {
      thread = { ...thread, answer: grown(thread.answer, event), state: event.answer ? "done" : "running" };
      if (event.type === "error") thread = { ...thread, state: "failed", error: event.text };
      yield thread;
    }
    if (thread.state === "running") yield { ...thread, state: "failed", error: BROKEN_OFF };
  } catch (error) {
    if (signal.aborted) yield { ...thread, state: "stopped" };
    else if (error instanceof ApiError) yield { ...thread, state: "refused", error: error.message };
    else yield { ...thread, state: "failed", error: BROKEN_OFF };
  }
}

/** Leaving the page hangs up on every model. */
export function useThreads() {
  const [threads, setThreads] = useState<Thread[]>([]);
  const [pinned, setPinned] = useState<Thread[]>([]);
  const calls = useRef<AbortController[]>([]);
  const stopAll = () => {
    for (const call of calls.current) call.abort();
  };
  useEffect(
    () => () => {
      for (const call of calls.current) call.abort();
    },
    [],
  );

  async function follow(at: number, begun: Thread) {
    const call = new AbortController();
    calls.current[at] = call;
    for await (const thread of statesOf(begun, call.signal)) {
      if (calls.current[at] === call) setThreads((all) => all.toSpliced(at, 1, thread));
    }
    queryClient.invalidateQueries(judgeQueries.spend());
  }

  function run(filled: Filled, models: Model[]) {
    stopAll();
    calls.current = [];
    const begun = models.map(
      (model): Thread => ({ model, filled, earlier: [], answer: blankAnswer(model), state: "running" }),
    );
    setThreads(begun);
    for (const [at, thread] of begun.entries()) follow(at, thread);
  }

  /** Without replies, the last turn is tried again. */
  function proceed(at: number, replies?: string[]) {
    const { model, filled, earlier: before, answer } = threads[at] as Thread;
    const earlier = replies ? [...before, { answer, replies }] : before;
    const begun: Thread = { model, filled, earlier, answer: blankAnswer(model), state: "running" };
    setThreads((all) => all.with(at, begun));
    follow(at, begun);
  }

  const togglePin = (thread: Thread) =>
    setPinned(pinned.includes(thread) ? pinned.filter((one) => one !== thread) : [...pinned, thread]);
  const stop = (at: number) => calls.current[at]?.abort();
  return { threads, pinned, togglePin, run, proceed, stopAll, stop };
}
