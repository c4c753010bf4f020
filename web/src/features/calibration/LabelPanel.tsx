import { useEffect, useRef } from "react";
import { useKeys } from "../../lib/keys";
import { Notice } from "../../ui/marks";
import { Text } from "../../ui/Text";
import { keysOf } from "./keys";
import { Choice, JudgeSaid } from "./parts";
import type { GivenLabel, Queue } from "./queries";
import type { Labelling } from "./useLabelling";

/** A key that is held down would label runs that nobody has read. */
function useNoRepeat(keys: string) {
  useEffect(() => {
    const hold = (event: KeyboardEvent) => {
      const isTyping = event.target instanceof Element && event.target.matches("input, textarea");
      if (event.repeat && !isTyping && keys.includes(event.key)) event.preventDefault();
    };
    window.addEventListener("keydown", hold, { capture: true });
    return () => window.removeEventListener("keydown", hold, { capture: true });
  }, [keys]);
}

function Revealed({ title, given }: { title: string; given: GivenLabel }) {
  const { label } = given.label;
  if (!label) return null;
  const isDisputed = given.judge?.choice && given.judge.choice !== label;
  return (
    <section className="card card-row stack" aria-label={title} aria-live="polite">
      <header className="row wrap">
        <h3>{title}</h3>
        {given.judge?.choice && (
          <span className="faint small">{isDisputed ? "The judge disagrees" : "The judge agrees"}</span>
        )}
      </header>
      <dl className="sayings">
        <dt>You</dt>
        <dd>
          <Choice choice={label} />
        </dd>
        <dt>The judge</dt>
        <dd>
          <JudgeSaid answer={given.judge} />
        </dd>
      </dl>
    </section>
  );
}

export function LabelPanel({
  queue,
  labelling,
  isRead,
}: {
  queue: Queue;
  labelling: Labelling;
  isRead: boolean;
}) {
  const { current, previous } = labelling;
  const note = useRef<HTMLTextAreaElement>(null);
  const keys = keysOf(queue.choices);
  useNoRepeat(`${keys.join("")}su`);
  useKeys({
    ...Object.fromEntries(
      queue.choices.map((choice, at) => [keys[at], () => isRead && labelling.give(choice)]),
    ),
    n: () => note.current?.focus(),
    s: () => labelling.give(null),
    b: labelling.back,
    u: labelling.undo,
  });

  return (
    <aside className="labelling-panel stack" aria-label="Your label">
      <div className="card">
        <div className="card-row stack">
          <h2>
            Rubric <span className="faint small">version {queue.version}</span>
          </h2>
          <Text text={queue.rubric} />
        </div>
        <div className="card-row card-head stack">
          <div className="row wrap">
            {queue.choices.map((choice, at) => (
              <button
                key={choice}
                type="button"
                className="button labelling-choice"
                aria-pressed={current?.given?.label.label === choice}
                aria-keyshortcuts={keys[at]}
                disabled={!isRead}
                onClick={() => labelling.give(choice)}
              >
                <kbd aria-hidden>{keys[at]}</kbd> {choice}
              </button>
            ))}
          </div>
          <textarea
            ref={note}
            className="field labelling-note"
            aria-label="Note"
            placeholder="Note (n, then Enter)"
            maxLength={4000}
            disabled={!current}
            value={current?.note ?? ""}
            onChange={(event) => labelling.setNote(event.target.value)}
            onKeyDown={(event) => {
              const isDone = event.key === "Escape" || (event.key === "Enter" && !event.shiftKey);
              if (!isDone || event.nativeEvent.isComposing) return;
              event.preventDefault();
              event.currentTarget.blur();
              labelling.saveNote();
            }}
          />
          <div className="row wrap">
            <button type="button" className="button" disabled={!current} onClick={() => labelling.give(null)}>
              <kbd aria-hidden>s</kbd> {current?.given ? "Next" : "Skip"}
            </button>
            <button type="button" className="button" disabled={!previous} onClick={labelling.back}>
              <kbd aria-hidden>b</kbd> Back
            </button>
            <button type="button" className="button" disabled={!labelling.mayUndo} onClick={labelling.undo}>
              <kbd aria-hidden>u</kbd> Undo
            </button>
          </div>
        </div>
      </div>
      {labelling.error && <Notice tone="bad">Not saved. {labelling.error.message}</Notice>}
      {current?.given ? (
        <Revealed title="This run" given={current.given} />
      ) : (
        previous?.given && <Revealed title="The previous run" given={previous.given} />
      )}
      {current && !current.given?.label.label && (
        <p className="faint small">The judge's answer is hidden until you have given yours.</p>
      )}
    </aside>
  );
}
