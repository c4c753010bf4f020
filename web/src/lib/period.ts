import { plural } from "./format";

export const UNIT_SECONDS = { day: 86_400, hour: 3600, minute: 60, second: 1 };

export type Unit = keyof typeof UNIT_SECONDS;

/** In the largest unit that leaves no fraction. */
export function inWholeUnits(seconds: number): [number, Unit] {
  const units = Object.keys(UNIT_SECONDS) as Unit[];
  const unit = seconds ? (units.find((one) => seconds % UNIT_SECONDS[one] === 0) ?? "second") : "minute";
  return [seconds / UNIT_SECONDS[unit], unit];
}

/** A length of time that someone has chosen, such as "3 days". One that was measured is a `duration`. */
export function period(seconds: number): string {
  return plural(...inWholeUnits(seconds));
}
