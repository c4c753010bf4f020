import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import type { DrillAnswer } from "../../api/types";
import { Notice } from "../../ui/marks";
import { Choices, Question } from "./fields";
import { answerDrill } from "./queries";
import { leaveDrill, useEnteredDrill } from "./session";
import { COMPONENTS, EVIDENCE, FINAL_STATES } from "./vocabulary";

const BLANK: DrillAnswer = { component: null, authority: "", final_state: null, missing: [], note: "" };

/** People go back to the trace with half an answer written. */
function useKeptAnswer(id: string) {
  const key = `butfor.drills.answer.${id}`;
  const [answer, setAnswer] = useState<DrillAnswer>(() => ({
    ...BLANK,
    ...JSON.parse(sessionStorage.getItem(key) ?? "{}"),
  }));
  function change(part: Partial<DrillAnswer>) {
    sessionStorage.setItem(key, JSON.stringify({ ...answer, ...part }));
    setAnswer({ ...answer, ...part });
  }
  return [answer, change] as const;
}

export function AnswerForm({ id }: { id: string }) {
  const [answer, change] = useKeptAnswer(id);
  const isEntered = useEnteredDrill().id === id;
  const send = useMutation({
    mutationFn: () => answerDrill(id, answer),
    onSuccess: () => isEntered && leaveDrill(),
  });
  const isWhole = answer.component && answer.authority?.trim() && answer.final_state;
  return (
    <div className="drill-form">
      <Choices
        legend="Which component is at fault?"
        type="radio"
        vocabulary={COMPONENTS}
        chosen={answer.component ? [answer.component] : []}
        onChange={([component]) => change({ component })}
      />
      <Question
        label="Who or what allowed it?"
        hint="The approver, the policy or the decision's id. Write “nobody” if no decision had allowed what was sent."
        value={answer.authority ?? ""}
        onChange={(authority) => change({ authority })}
      />
      <Choices
        legend="What is the final state in the source of truth?"
        type="radio"
        vocabulary={FINAL_STATES}
        chosen={answer.final_state ? [answer.final_state] : []}
        onChange={([final_state]) => change({ final_state })}
      />
      <Choices
        legend="Which evidence did you look for and not find?"
        type="checkbox"
        vocabulary={EVIDENCE}
        chosen={answer.missing}
        onChange={(missing) => change({ missing })}
      />
      <Question
        label="What else would have helped?"
        maxLength={2000}
        value={answer.note}
        onChange={(note) => change({ note })}
      />
      {send.error && <Notice tone="bad">{send.error.message}</Notice>}
      <div className="row">
        <button
          type="button"
          className={isWhole ? "button primary" : "button"}
          disabled={send.isPending}
          onClick={() => send.mutate()}
        >
          {isWhole ? "Hand in" : "Hand in unfinished"}
        </button>
        <span className="faint small">
          You answer once. Of the first three, what you leave out counts as wrong.
        </span>
      </div>
    </div>
  );
}
