import { moment } from "../lib/format";

/** In the reader's time zone. Pointing at it shows UTC. */
export function Time({ at }: { at: string }) {
  return (
    <time className="number" dateTime={at} title={new Date(at).toISOString()}>
      {moment(at)}
    </time>
  );
}
