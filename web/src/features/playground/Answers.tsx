import { Notice } from "../../ui/marks";
import { Column, PinnedColumn, RecordedColumn, ThreadColumn } from "./Columns";
import { titleOf } from "./Models";
import type { Model, RecordedCall } from "./queries";
import type { useThreads } from "./useThreads";

interface Props {
  running: ReturnType<typeof useThreads>;
  chosen: Model[];
  offered: Model[];
  recorded?: RecordedCall;
  onSave?: (model: string) => void;
}

export function Answers({ running, chosen, offered, recorded, onSave }: Props) {
  const { threads, pinned, togglePin, proceed, stop } = running;
  const refusal = threads[0]?.error;
  // Such as a missing variable, which is no model's fault.
  const isRefused =
    threads.length > 0 &&
    threads.every(({ state, error, earlier }) => state === "refused" && error === refusal && !earlier.length);
  return (
    <>
      {isRefused && <Notice tone="bad">{refusal}</Notice>}
      <div className="playground-columns">
        {recorded && <RecordedColumn call={recorded} />}
        {pinned
          .filter((thread) => !threads.includes(thread))
          .map((thread, at) => (
            <PinnedColumn
              key={at}
              title={titleOf(thread.model, offered)}
              thread={thread}
              onUnpin={() => togglePin(thread)}
            />
          ))}
        {threads.length && !isRefused
          ? threads.map((thread, at) => (
              <ThreadColumn
                key={at}
                title={titleOf(thread.model, offered)}
                thread={thread}
                results={recorded?.tool_results ?? []}
                onProceed={(replies) => proceed(at, replies)}
                isPinned={pinned.includes(thread)}
                onPin={() => togglePin(thread)}
                onStop={() => stop(at)}
                onSave={onSave && (() => onSave(thread.model.model))}
              />
            ))
          : chosen.map((model, at) => (
              <Column key={at} title={titleOf(model, offered)}>
                <p className="faint">Its answer will stream here.</p>
              </Column>
            ))}
      </div>
    </>
  );
}
