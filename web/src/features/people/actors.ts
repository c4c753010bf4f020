const NOBODY = "Someone not signed in";

/** Who did something, where that says anything: a server without sign-in knows nobody. */
export function knownActor(name: string): string {
  return name === NOBODY ? "" : name;
}
