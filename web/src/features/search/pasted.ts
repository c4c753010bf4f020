const TRACEPARENT = /^(?:traceparent[:=]\s*)?[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}$/i;
const ADDRESS_OF_A_RUN = /^https?:\/\/\S+\/(?:runs|traces?)\/([0-9a-f]{32})(?:[/?#]\S*)?$/i;

/** What to search for, given what was pasted. A traceparent header or a run's address gives its trace id. */
export function searchText(pasted: string): string {
  const text = pasted.trim();
  return (TRACEPARENT.exec(text) ?? ADDRESS_OF_A_RUN.exec(text))?.[1]?.toLowerCase() ?? text;
}

export function looksLikeSpanId(text: string): boolean {
  return /^[0-9a-f]{16}$/i.test(text) && /[a-f]/i.test(text);
}
