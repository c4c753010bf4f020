/** What may be typed at the caret of a filter. The server alone decides whether a filter is valid. */
export interface Slot {
  expects: "field" | "operator" | "value" | "connective";
  /** The field of the condition being typed. */
  field: string;
  /** What is typed of the word so far, and where it starts. */
  prefix: string;
  start: number;
}

const TOKEN = /"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|[!<>]=|[=<>~(),!]|[^\s=<>~(),!"']+/g;
const PUNCTUATION = /^[=<>~(),]|^!=/;
const BARE_WORD = /^[\p{L}\p{N}_][\p{L}\p{N}_.-]*$/u;
const KEYWORD = /^(and|or|not|in)$/i;

export function slotAt(beforeCaret: string): Slot {
  const tokens = [...beforeCaret.matchAll(TOKEN)];
  const last = tokens.at(-1);
  const typing = last && last.index + last[0].length === beforeCaret.length && !PUNCTUATION.test(last[0]);
  if (typing) tokens.pop();

  let expects: Slot["expects"] = "field";
  let field = "";
  let inList = false;
  for (const [token] of tokens) {
    const word = token.toLowerCase();
    if (expects === "field") {
      if (word !== "(" && word !== "not") [field, expects] = [token, "operator"];
    } else if (expects === "operator") {
      if (word !== "not") [inList, expects] = [word === "in", "value"];
    } else if (expects === "value") {
      if (inList ? word === ")" : word !== "(") expects = "connective";
    } else if (word === "and" || word === "or") expects = "field";
  }
  const prefix = typing ? last[0].replace(/^["']|["']$/g, "") : "";
  return { expects, field, prefix, start: typing ? last.index : beforeCaret.length };
}

export function quoted(value: string): string {
  return BARE_WORD.test(value) && !KEYWORD.test(value) ? value : JSON.stringify(value);
}

export function equals(field: string, value: string): string {
  return `${field} = ${quoted(value)}`;
}
