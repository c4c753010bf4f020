import { isContainer } from "../../lib/json";
import { Gradually } from "../../ui/paging";
import { Text } from "../../ui/Text";
import { Fold } from "../span/Fold";
import { field, listed } from "./attributes";
import { NotRecorded, type OfSpan, Readable } from "./Fields";

function digestOf(sent: unknown): string | undefined {
  return isContainer(sent) && "digest" in sent && typeof sent.digest === "string" ? sent.digest : undefined;
}

/** In the order given. A bar is a score's share of the highest, and is left out where a score is negative. */
export function Documents({ span }: OfSpan) {
  const { documents } = span;
  const sent = listed(field(span, "gen_ai.retrieval.documents"));
  const highest = documents.reduce((most, { score }) => Math.max(most, score ?? 0), 0);
  const hasBars = highest > 0 && documents.every(({ score }) => (score ?? 0) >= 0);
  return (
    <Fold title="Documents" value={documents}>
      <ol className="card lines">
        <Gradually items={documents}>
          {({ id, score, content, metadata }, index) => (
            <li key={index} className="planned-step">
              <span className="faint number">{index + 1}</span>
              <div className="stack grow document">
                <div className="row">
                  <code className="truncate grow" title={id ?? undefined}>
                    {id ?? `Document ${index + 1}`}
                  </code>
                  {score !== null && (
                    <span className="muted small number">score {Number(score.toPrecision(4))}</span>
                  )}
                  {score !== null && hasBars && (
                    <span className="score">
                      <span style={{ width: `${(100 * score) / highest}%` }} />
                    </span>
                  )}
                </div>
                {content && <Text text={content} limit={500} />}
                {!content && digestOf(sent[index]) && <NotRecorded digest={digestOf(sent[index])} />}
                {metadata != null && (
                  <div className="small">
                    <Readable value={metadata} />
                  </div>
                )}
              </div>
            </li>
          )}
        </Gradually>
      </ol>
    </Fold>
  );
}
