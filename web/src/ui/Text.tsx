import { createContext, use, useState } from "react";
import { count } from "../lib/format";
import { MEDIA_REFERENCE, Media, mediaUrl } from "./Media";

/** The words that a search within the page looks for. */
export const Sought = createContext("");

function patternOf(sought: string): RegExp {
  return new RegExp(`(${sought.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i");
}

export function Marked({ text, sought }: { text: string; sought: string }) {
  if (!sought) return text;
  return text
    .split(patternOf(sought))
    .map((piece, index) => (index % 2 ? <mark key={index}>{piece}</mark> : piece));
}

/** Users' text, as text. Stored media shows in place, and a long text is cut until asked for. */
export function Text({ text, limit = 1500 }: { text: string; limit?: number }) {
  const sought = use(Sought);
  const [whole, setWhole] = useState(false);
  const found = sought ? text.search(patternOf(sought)) : -1;
  const end = Math.max(limit, found < 0 ? 0 : found + limit);
  const cut = !whole && text.length > end * 1.2;
  const pieces = (cut ? text.slice(0, end).replace(/butfor-media:\w*$/, "") : text).split(MEDIA_REFERENCE);
  return (
    <span className="prose">
      {pieces.map((piece, index) =>
        index % 2 ? (
          <Media key={`${index}${piece}`} url={mediaUrl(piece)} />
        ) : (
          <Marked key={index} text={piece} sought={sought} />
        ),
      )}
      {cut && (
        <button type="button" className="link more" onClick={() => setWhole(true)}>
          … show all {count(text.length)} characters
        </button>
      )}
    </span>
  );
}
