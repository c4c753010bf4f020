import { ChevronDown, ChevronRight } from "lucide-react";
import { type ReactNode, use, useState } from "react";
import { count, plural } from "../lib/format";
import { asText, decoded, isContainer } from "../lib/json";
import { CopyButton } from "./copy";
import { Sought, Text } from "./Text";
import "./value.css";

const OPEN_LEVELS = 2;
const ENTRIES_AT_ONCE = 100;

function Entries({ value, level }: { value: object; level: number }) {
  const [shown, setShown] = useState(ENTRIES_AT_ONCE);
  const entries = Object.entries(value);
  return (
    <ul className="json">
      {entries.slice(0, shown).map(([name, item]) => (
        <Entry key={name} name={name} value={item} level={level} />
      ))}
      {entries.length > shown && (
        <li>
          <button type="button" className="link" onClick={() => setShown(shown * 5)}>
            {count(entries.length - shown)} more
          </button>
        </li>
      )}
    </ul>
  );
}

function Entry({ name, value, level }: { name: string; value: unknown; level: number }) {
  const sought = use(Sought).toLowerCase();
  const [chosen, setChosen] = useState<boolean>();
  const size = isContainer(value) ? Object.keys(value).length : 0;
  const key = <span className="json-key">{name}: </span>;
  if (!isContainer(value) || size === 0)
    return (
      <li>
        {key}
        <Scalar value={value} />
      </li>
    );

  const open =
    chosen ?? (level < OPEN_LEVELS || (sought !== "" && asText(value).toLowerCase().includes(sought)));
  return (
    <li>
      <button type="button" className="json-fold" aria-expanded={open} onClick={() => setChosen(!open)}>
        {open ? <ChevronDown /> : <ChevronRight />}
        {key}
        <span className="faint">
          {Array.isArray(value) ? `[${plural(size, "item")}]` : `{${plural(size, "key")}}`}
        </span>
      </button>
      {open && <Entries value={value} level={level + 1} />}
    </li>
  );
}

/** A value on one line, as JSON writes it, so that "49" and 49 can be told apart. */
export function Scalar({ value }: { value: unknown }) {
  const isText = typeof value === "string";
  return (
    <code className={isText ? "json-text" : "json-literal"}>
      <Text text={asText(value)} limit={300} />
    </code>
  );
}

export function Value({ value }: { value: unknown }) {
  const parsed = decoded(value);
  let body: ReactNode = <Scalar value={parsed} />;
  if (isContainer(parsed) && Object.keys(parsed).length) body = <Entries value={parsed} level={0} />;
  else if (typeof parsed === "string" && parsed) body = <Text text={parsed} />;
  return (
    <div className="value-box">
      {body}
      <CopyButton text={() => asText(value, 2)} label="Copy the value" />
    </div>
  );
}
