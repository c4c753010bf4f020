import { ListFilter, X } from "lucide-react";
import { type KeyboardEvent, useId, useRef, useState } from "react";
import { flushSync } from "react-dom";
import type { ApiError } from "../../api/client";
import { useDraft } from "../../lib/hooks";
import { useKeys } from "../../lib/keys";
import { slotAt } from "./completion";
import { useSavedFilters } from "./saved";
import { type Suggestion, useSuggestions } from "./useSuggestions";

interface Props {
  /** Of a page's second filter, which the key `f` passes over. */
  label?: string;
  example?: string;
  filter: string;
  /** The server's refusal of `filter`. */
  error?: ApiError;
  appliesOnBlur?: boolean;
  onApply: (filter: string) => void;
}

/** A word to go on with, or the name of a whole saved filter. */
type Offer = Suggestion & { whole?: string };

function Mistake({ id, filter, error }: { id: string; filter: string; error: ApiError }) {
  const { position = 0, length = 0 } = error.mistake ?? {};
  const characters = [...filter];
  return (
    <div id={id} className="filter-mistake" role="alert">
      <code className="prose">
        {characters.slice(0, position).join("")}
        <mark>{characters.slice(position, position + length).join("") || " "}</mark>
        {characters.slice(position + length).join("")}
      </code>
      <p className="bad prose">{error.message}</p>
    </div>
  );
}

export function FilterInput({ label, example, filter, error, appliesOnBlur, onApply }: Props) {
  const id = useId();
  const input = useRef<HTMLInputElement>(null);
  const [text, setText] = useDraft(filter);
  const [caret, setCaret] = useState(0);
  const [open, setOpen] = useState(false);
  const [active, setActive] = useState(-1);
  const slot = slotAt(text.slice(0, caret));
  const words = useSuggestions(slot, open);
  const saved = useSavedFilters(open)
    .filter(({ name }) => open && name.toLowerCase().includes(text.trim().toLowerCase()))
    .map(({ name, filter }) => ({ text: name, hint: `Saved: ${filter}`, whole: filter }));
  const suggestions: Offer[] = text ? [...words, ...saved] : [...saved, ...words];
  useKeys(label ? {} : { f: () => input.current?.focus() });

  function edit(next: string, nextCaret: number) {
    setText(next);
    setCaret(nextCaret);
    setActive(-1);
    setOpen(true);
  }

  function accept({ text: word, whole }: Offer) {
    if (whole) return apply(whole);
    const before =
      text.slice(0, slot.start).replace(/[=<>~,]$/, "$& ") + word + (/[.(]$/.test(word) ? "" : " ");
    const after = text.slice(caret).replace(/^[^\s=<>~(),!]*\s*/, "");
    flushSync(() => edit(before + after, before.length));
    input.current?.setSelectionRange(before.length, before.length);
  }

  function apply(next: string) {
    setOpen(false);
    setActive(-1);
    setText(next);
    onApply(next);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.nativeEvent.isComposing) return;
    const chosen = suggestions[active];
    const completed = chosen ?? (slot.prefix ? words[0] : undefined);
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      const next = Math.max(
        -1,
        Math.min(active + (event.key === "ArrowDown" ? 1 : -1), suggestions.length - 1),
      );
      setOpen(true);
      setActive(next);
      document.getElementById(`${id}-${next}`)?.scrollIntoView({ block: "nearest" });
    } else if (event.key === "Tab" && !event.shiftKey && completed) accept(completed);
    else if (event.key === "Enter") chosen ? accept(chosen) : apply(text.trim());
    else if (event.key === "Escape") suggestions.length ? setOpen(false) : input.current?.blur();
    else return;
    event.preventDefault();
  }

  return (
    <div className="filter">
      <div className="field">
        <ListFilter />
        <input
          ref={input}
          className="mono"
          role="combobox"
          aria-label={label ?? "Filter"}
          aria-expanded={suggestions.length > 0}
          aria-controls={id}
          aria-activedescendant={suggestions[active] && `${id}-${active}`}
          aria-invalid={error !== undefined && text === filter}
          aria-errormessage={error && `${id}-mistake`}
          placeholder={example ?? "Filter, for example: status = error and duration > 2s"}
          autoComplete="off"
          spellCheck={false}
          value={text}
          onChange={({ target }) => edit(target.value, target.selectionStart ?? 0)}
          onSelect={({ currentTarget }) => setCaret(currentTarget.selectionStart ?? 0)}
          onKeyDown={onKeyDown}
          onFocus={() => setOpen(!text)}
          onBlur={() => (appliesOnBlur ? apply(text.trim()) : setOpen(false))}
        />
        {text ? (
          <button
            type="button"
            className="icon-button"
            aria-label="Clear the filter"
            onClick={() => apply("")}
          >
            <X />
          </button>
        ) : (
          !label && <kbd>f</kbd>
        )}
      </div>
      {suggestions.length > 0 && (
        <div
          id={id}
          className="floating filter-suggestions"
          role="listbox"
          aria-label="Suggestions"
          onMouseDown={(event) => event.preventDefault()}
        >
          {suggestions.map((suggestion, index) => (
            <button
              key={suggestion.text + suggestion.whole}
              id={`${id}-${index}`}
              type="button"
              role="option"
              tabIndex={-1}
              className="option"
              aria-selected={index === active}
              onClick={() => accept(suggestion)}
            >
              {suggestion.whole ? (
                <strong className="truncate">{suggestion.text}</strong>
              ) : (
                <code className="truncate">{suggestion.text}</code>
              )}
              <span className="faint small truncate grow">{suggestion.hint}</span>
            </button>
          ))}
        </div>
      )}
      {error && <Mistake id={`${id}-mistake`} filter={filter} error={error} />}
    </div>
  );
}
