import { Search } from "lucide-react";
import { type KeyboardEvent, useEffect, useEffectEvent, useRef } from "react";
import { count } from "../../lib/format";
import { useDebounced, useDraft } from "../../lib/hooks";
import { useKeys } from "../../lib/keys";
import { neighbour, type TreeNode } from "./tree";

interface Props {
  find: string;
  matches?: TreeNode[];
  selected?: TreeNode;
  onFind: (text: string) => void;
  onSelect: (node?: TreeNode) => void;
}

export function FindBox({ find, matches, selected, onFind, onSelect }: Props) {
  const input = useRef<HTMLInputElement>(null);
  const [text, setText] = useDraft(find);
  const settled = useDebounced(text, 200);
  const apply = useEffectEvent((next: string) => next !== find && onFind(next));
  useEffect(() => void apply(settled), [settled]);

  const place = matches && selected ? matches.indexOf(selected) : -1;
  const step = (by: 1 | -1) => onSelect(neighbour(matches ?? [], selected, by));
  // New results move the selection, except when a shared address names both a search and a span.
  const goToFirst = useEffectEvent(() => {
    if (!selected || (place < 0 && document.activeElement === input.current)) onSelect(matches?.[0]);
  });
  const firstMatch = matches && `${find} ${matches[0]?.span.span_id}`;
  useEffect(() => void (firstMatch && goToFirst()), [firstMatch]);
  useKeys({ n: () => step(1), N: () => step(-1) });

  function onKeyDown(event: KeyboardEvent<HTMLInputElement>) {
    if (event.key === "Enter") step(event.shiftKey ? -1 : 1);
    if (event.key === "Escape") {
      event.preventDefault();
      event.currentTarget.blur();
    }
  }

  return (
    <div className="field grow">
      <Search />
      <input
        ref={input}
        type="search"
        data-search
        aria-label="Find in this trace"
        placeholder="Find in this trace"
        value={text}
        onChange={(event) => setText(event.target.value)}
        onKeyDown={onKeyDown}
      />
      {matches ? (
        <output className="faint small number">
          {place < 0 ? `${count(matches.length)} found` : `${count(place + 1)} of ${count(matches.length)}`}
        </output>
      ) : (
        <kbd>/</kbd>
      )}
    </div>
  );
}
