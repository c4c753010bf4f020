import { useInfiniteQuery } from "@tanstack/react-query";
import { Section } from "../../ui/layout";
import { NextPage } from "../../ui/paging";
import { Loaded } from "../../ui/states";
import { useMay } from "../people/me";
import { useRun } from "../run/useRun";
import { AddFeedback } from "./AddFeedback";
import { FeedbackRow } from "./FeedbackRow";
import { feedbackQuery } from "./queries";

function OfRun({ traceId }: { traceId: string }) {
  const feedback = useInfiniteQuery(feedbackQuery({ trace_id: traceId }));
  return (
    <Section title="Feedback" hint="What users said and did">
      <Loaded query={feedback}>
        {(items) =>
          items.length ? (
            <ul className="card" aria-label="Feedback">
              {items.map((item) => (
                <FeedbackRow key={item.id} item={item} />
              ))}
            </ul>
          ) : (
            <p className="faint">
              None yet. An application sends it with <code>butfor.feedback()</code>.
            </p>
          )
        }
      </Loaded>
      <NextPage query={feedback} />
      <AddFeedback key={traceId} about={{ trace_id: traceId }} />
    </Section>
  );
}

export function RunFeedback() {
  const { traceId } = useRun();
  return useMay("evidence") && <OfRun traceId={traceId} />;
}
