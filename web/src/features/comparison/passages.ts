import { diffWordsWithSpace } from "diff";

export interface Passage {
  text: string;
  changed: boolean;
}

const CONTEXT = 40;
// Beyond this the texts have little in common, and the work would grow with the square of their length.
const MOST_CHANGED_WORDS = 400;

function shortened(text: string, isFirst: boolean, isLast: boolean): string {
  if (text.length <= 3 * CONTEXT) return text;
  const before = isFirst ? "" : text.slice(0, CONTEXT).replace(/\S*$/, "");
  const after = isLast ? "" : text.slice(-CONTEXT).replace(/^\S*/, "");
  return `${before}…${after}`;
}

/** Two texts, each cut down to its changed words and what surrounds them. Undefined if too much changed. */
export function changedPassages(before: string, after: string): [Passage[], Passage[]] | undefined {
  const changes = diffWordsWithSpace(before, after, { maxEditLength: MOST_CHANGED_WORDS });
  if (!changes) return undefined;
  const passages = changes.map(({ value, added, removed }, index) => {
    const changed = added || removed;
    const text = changed ? value : shortened(value, index === 0, index === changes.length - 1);
    return { text, changed };
  });
  return [
    passages.filter((_, index) => !changes[index]?.added),
    passages.filter((_, index) => !changes[index]?.removed),
  ];
}
