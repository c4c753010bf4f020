import { Search, X } from "lucide-react";
import { type FormEvent, type KeyboardEvent, useEffect, useRef } from "react";
import { useDraft } from "../../lib/hooks";
import { moveFocus } from "../../lib/keys";
import { useSubmitSearch } from "./useSubmitSearch";
import "./search.css";

export function SearchBox({ q }: { q: string }) {
  const input = useRef<HTMLInputElement>(null);
  const [text, setText] = useDraft(q);
  const search = useSubmitSearch();

  useEffect(() => {
    input.current?.focus();
    input.current?.select();
  }, []);

  function submit(event: FormEvent) {
    event.preventDefault();
    search(text);
  }

  function leave(event: KeyboardEvent<HTMLInputElement>) {
    if ((event.key !== "ArrowDown" && event.key !== "Escape") || event.nativeEvent.isComposing) return;
    event.preventDefault();
    event.currentTarget.blur();
    moveFocus(1);
  }

  return (
    <form className="field search-box" onSubmit={submit}>
      <Search />
      <input
        ref={input}
        type="search"
        data-search
        aria-label="Search runs"
        placeholder="Paste an order id, a trace id, a user, or words from a conversation"
        autoComplete="off"
        spellCheck={false}
        value={text}
        onChange={(event) => setText(event.target.value)}
        onKeyDown={leave}
      />
      {q ? (
        <button
          type="button"
          className="icon-button"
          aria-label="Clear the search"
          onClick={() => search("")}
        >
          <X />
        </button>
      ) : (
        <kbd>{text ? "Enter" : "/"}</kbd>
      )}
    </form>
  );
}
