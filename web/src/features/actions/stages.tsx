import type { SpanRef } from "../../api/types";
import { duration } from "../../lib/format";
import { isContainer } from "../../lib/json";
import { Fact } from "../../ui/layout";
import { Badge } from "../../ui/marks";
import { Gradually } from "../../ui/paging";
import { Text } from "../../ui/Text";
import { VouchedBy } from "../issuers/marks";
import { Diff } from "../kinds/Diff";
import { Readable } from "../kinds/Fields";
import { useMay } from "../people/me";
import { Withheld } from "../span/Withheld";
import { Missing, Piece } from "./Piece";
import { type Action, Answer, ClaimBadge, Outcome } from "./words";

export interface OfAction {
  action: Action;
}

function spanOf(action: Action, stage: Action["stages"][number]["name"]) {
  return action.stages.find(({ name }) => name === stage)?.spans.at(-1);
}

function Versions({ versions }: { versions: Record<string, string> }) {
  return Object.entries(versions).map(([name, version]) => (
    <Fact key={name} name={name}>
      {version}
    </Fact>
  ));
}

function WithheldStage({ span }: { span?: SpanRef }) {
  return (
    <Piece span={span} verified={null}>
      <Withheld />
    </Piece>
  );
}

export function Proposed({ action }: OfAction) {
  const span = spanOf(action, "propose");
  if (!useMay("content")) return <WithheldStage span={span} />;
  if (action.proposed == null && !span) return <Missing>No proposal was recorded.</Missing>;
  return (
    <Piece span={span ?? action.span}>
      {action.proposed == null ? (
        <Missing>Its arguments were not recorded.</Missing>
      ) : (
        <Readable value={action.proposed} />
      )}
    </Piece>
  );
}

export function Normalized({ action }: OfAction) {
  const { proposed, arguments: sent, withheld } = action;
  if (!useMay("content")) return <WithheldStage span={spanOf(action, "normalize")} />;
  if (sent == null) return <Missing>The arguments to send were not recorded.</Missing>;
  return (
    <Piece span={spanOf(action, "normalize") ?? action.attempts[0]?.span ?? action.span}>
      {proposed == null ? (
        <Readable value={sent} />
      ) : (
        <Diff before={proposed} after={sent} same="Nothing was changed." />
      )}
      {withheld.length > 0 && (
        <p className="faint small prose">Withheld from the record: {withheld.join(", ")}</p>
      )}
    </Piece>
  );
}

type Beside = Pick<Action["decisions"][number], "reason" | "prerequisites" | "versions" | "signed_version">;

/** What stands beside a signed decision and is not in its token. */
function unsigned({ reason, prerequisites, versions, signed_version }: Beside): string {
  const others = Object.keys(versions).filter((name) => name !== signed_version);
  return [reason && "the reason", prerequisites != null && "what it relied on", ...others]
    .filter(Boolean)
    .join(", ");
}

export function Authorized({ action: { decisions } }: OfAction) {
  if (!decisions.length) return <Missing>No decision was recorded.</Missing>;
  return (
    <Gradually items={decisions}>
      {({ id, outcome, approver, reason, prerequisites, versions, span, at, ...trust }, index) => (
        <Piece key={index} span={span} at={at} verified={trust.verified}>
          <p className="prose">
            <Outcome outcome={outcome} /> by {approver ? <strong>{approver}</strong> : "policy"}
            {reason && (
              <>
                : <Text text={reason} limit={300} />
              </>
            )}
          </p>
          {trust.claimed_outcome && <p className="bad prose">The agent claimed “{trust.claimed_outcome}”.</p>}
          {trust.refusal && <p className="warn prose">{trust.refusal}</p>}
          {prerequisites != null && (
            <div className={isContainer(prerequisites) ? "small aside-named" : "small row"}>
              <span className="faint nowrap">Relied on</span>
              <Readable value={prerequisites} />
            </div>
          )}
          <dl className="facts">
            <Versions versions={versions} />
            <Fact name="Decision">{id}</Fact>
            <Fact name="Signed">{trust.verified_by && <VouchedBy voucher={trust.verified_by} />}</Fact>
            <Fact name="Not signed">
              {trust.verified && unsigned({ reason, prerequisites, versions, ...trust })}
            </Fact>
          </dl>
        </Piece>
      )}
    </Gradually>
  );
}

function keyOf({ attempts }: Action, index: number): string {
  const [key, earlier] = [attempts[index]?.idempotency_key, attempts[index - 1]];
  if (!key) return "none";
  if (!earlier) return key;
  return earlier.idempotency_key === key ? "the same" : `another, ${key}`;
}

export function Executed({ action }: OfAction) {
  const { attempts, decisions } = action;
  if (!attempts.length) return <Missing>No attempt was recorded.</Missing>;
  const decided = decisions.filter(({ outcome, digest }) => outcome === "allow" && digest);
  return (
    <Gradually items={attempts}>
      {(attempt, index) => (
        <Piece key={index} span={attempt.span} at={attempt.at}>
          <div className="row wrap">
            {attempts.length > 1 && <span>Attempt {index + 1}</span>}
            <Answer {...attempt} />
            {attempt.duration_ms !== null && (
              <span className="faint small">{duration(attempt.duration_ms)}</span>
            )}
            {attempt.digest &&
              decided.length > 0 &&
              (decided.some(({ digest }) => digest === attempt.digest) ? (
                <span className="faint small">with the arguments that were allowed</span>
              ) : (
                <Badge tone="bad">Not the arguments that were allowed</Badge>
              ))}
          </div>
          {attempt.transport === null && (
            <p className="muted">Only the intent was recorded. The call is under way, or its process died.</p>
          )}
          {attempt.error && (
            <p className="muted">
              <Text text={attempt.error} limit={300} />
            </p>
          )}
          <dl className="facts">
            <Fact name="Idempotency key">
              {(action.recorded_as === "action" || attempt.idempotency_key) && keyOf(action, index)}
            </Fact>
            <Fact name="Receipt">{attempt.receipt}</Fact>
            <Fact name="Request">{attempt.correlation_id}</Fact>
            <Versions versions={attempt.versions} />
          </dl>
        </Piece>
      )}
    </Gradually>
  );
}

function isContradicted({ claims, final_state, differences }: Action, index: number): boolean {
  const outcome = claims[index]?.outcome;
  if (index < claims.length - 1) return false;
  if (outcome === "succeeded")
    return final_state === "absent" || (final_state === "mismatch" && differences.length > 0);
  return outcome === "failed" && ["confirmed", "duplicated"].includes(final_state);
}

export function Told({ action }: OfAction) {
  const mayRead = useMay("content");
  if (!action.claims.length) return <Missing>No reply is recorded as being about this action.</Missing>;
  return (
    <Gradually items={action.claims}>
      {({ outcome, text, span, at }, index) => (
        <Piece key={index} span={span} at={at}>
          <p>
            <ClaimBadge outcome={outcome} />{" "}
            {text ? (
              <Text text={`“${text}”`} limit={400} />
            ) : (
              <span className="muted">{mayRead ? "The words were not recorded." : <Withheld />}</span>
            )}{" "}
            {isContradicted(action, index) && <Badge tone="bad">The source says otherwise</Badge>}
          </p>
        </Piece>
      )}
    </Gradually>
  );
}
