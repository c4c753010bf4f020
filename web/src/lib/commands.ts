export interface Command {
  /** Such as "datasets minimize". */
  verb: string;
  words?: string[];
  options?: Record<string, string | undefined>;
}

function shellWord(text: string): string {
  return /^\w[\w.:@/-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** Users' text stays one word. After `--`, one that starts with a hyphen is not taken for an option. */
export function commandLine({ verb, words = [], options = {} }: Command): string {
  const given = words.map(shellWord);
  const flags = Object.entries(options).flatMap(([name, value]) =>
    value === undefined ? [] : `--${name} ${shellWord(value)}`,
  );
  const rest = words.some((word) => word.startsWith("-")) ? [...flags, "--", ...given] : [...given, ...flags];
  return ["butfor", verb, ...rest].join(" ");
}
