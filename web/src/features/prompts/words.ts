import { diffArrays } from "diff";

export interface Line {
  change: "same" | "added" | "removed";
  text: string;
}

/** Lines that stayed, or the words of lines that changed. */
export type Stretch = { same: string[] } | { words: Line[] };

// Beyond this the lines have little in common, and the work would grow with the square of their length.
const MOST_CHANGED_WORDS = 600;
// A number is one word, so that 0.2 becoming 0.7 does not read as 0.27.
const WORD = /\d+(?:[.,]\d+)+|\p{Ideographic}|(?:(?!\p{Ideographic})[\p{L}\p{M}\p{N}_])+|[^\S\n]+|./gsu;

function textOf(lines: Line[], change: Line["change"]): string | undefined {
  const chosen = lines.filter((line) => line.change === change);
  return chosen.length ? chosen.map(({ text }) => text).join("\n") : undefined;
}

/** Neighbouring changes read as one phrase removed and one added, not as words in turn. */
function inPhrases(words: Line[]): Line[] {
  const phrases: Line[] = [];
  let [removed, added] = ["", ""];
  function flush() {
    if (removed) phrases.push({ change: "removed", text: removed });
    if (added) phrases.push({ change: "added", text: added });
    [removed, added] = ["", ""];
  }
  words.forEach(({ change, text }, at) => {
    const isBetween = change === "same" && text === " " && removed && added && at < words.length - 1;
    if (change === "removed" || isBetween) removed += text;
    if (change === "added" || isBetween) added += text;
    if (change !== "same" || isBetween) return;
    flush();
    phrases.push({ change, text });
  });
  flush();
  return phrases;
}

function wordsOf(lines: Line[]): Line[] {
  const [before, after] = [textOf(lines, "removed"), textOf(lines, "added")];
  if (before === undefined) return [{ change: "added", text: after || "↵" }];
  if (after === undefined) return [{ change: "removed", text: before || "↵" }];
  const changes = diffArrays(before.match(WORD) ?? [], after.match(WORD) ?? [], {
    maxEditLength: MOST_CHANGED_WORDS,
  });
  if (!changes) {
    return [
      { change: "removed", text: `${before}\n` },
      { change: "added", text: after },
    ];
  }
  return inPhrases(
    changes.map(({ value, added, removed }) => ({
      change: added ? "added" : removed ? "removed" : "same",
      text: value.join(""),
    })),
  );
}

export function stretchesOf(lines: Line[]): Stretch[] {
  const groups: Line[][] = [];
  for (const line of lines) {
    const last = groups.at(-1);
    if (last && (last[0]?.change === "same") === (line.change === "same")) last.push(line);
    else groups.push([line]);
  }
  return groups.map((group) =>
    group[0]?.change === "same" ? { same: group.map(({ text }) => text) } : { words: wordsOf(group) },
  );
}
