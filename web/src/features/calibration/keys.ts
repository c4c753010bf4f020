/** A scale's points are their own keys, with x for 10. Other choices count from 1, with 0 for the tenth. */
export function keysOf(choices: string[]): string[] {
  const arePoints = choices.every((choice) => /^(\d|10)$/.test(choice));
  return choices.map((choice, index) => (arePoints ? choice.replace("10", "x") : String((index + 1) % 10)));
}
