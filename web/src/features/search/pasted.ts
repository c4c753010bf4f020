const TRACEPARENT = /^(?:traceparent[:=]\s*)?[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}$/i;
const ADDRESS_OF_A_RUN = /^https?:\/\/\S+\/(?:runs|traces?)\/([0-9a-f]{32})(?:[/?#]\S*)?$/i;
const TERM = /[\p{L}\p{M}\p{N}]+(?:[-_.@+/][\p{L}\p{M}\p{N}]+)*/gu;
const MOST_TERMS = 6;

/** What to search for, given what was pasted. A traceparent header or a run's address gives its trace id. */
export function searchText(pasted: string): string {
  const text = pasted.trim();
  return (TRACEPARENT.exec(text) ?? ADDRESS_OF_A_RUN.exec(text))?.[1]?.toLowerCase() ?? text;
}

/** Of several words, those to try alone: identifiers, and then the longest. */
export function likeliestTerms(text: string): string[] {
  const terms = [...new Set(text.match(TERM))];
  const promise = (term: string) => term.length + (/[\d@]/.test(term) ? text.length : 0);
  return terms.length > 1 ? terms.sort((a, b) => promise(b) - promise(a)).slice(0, MOST_TERMS) : [];
}

export function looksLikeSpanId(text: string): boolean {
  return /^[0-9a-f]{16}$/i.test(text) && /[a-f]/i.test(text);
}
