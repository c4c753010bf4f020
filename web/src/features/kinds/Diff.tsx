import { useMemo, useState } from "react";
import { plural } from "../../lib/format";
import { Gradually } from "../../ui/paging";
import { Scalar } from "../../ui/Value";
import { changedPassages, type Passage } from "../comparison/passages";
import { type Change, isChanged, sideBySide } from "./changes";
import "./kinds.css";

const LONG_TEXT = 40;

function Side({ value, passages }: { value: unknown; passages?: Passage[] }) {
  if (!passages) return <Scalar value={value} />;
  return (
    <code className="prose">
      {passages.map(({ text, changed }, index) => (changed ? <mark key={index}>{text}</mark> : text))}
    </code>
  );
}

function verb({ before, after }: Change): string {
  return before === undefined ? "added" : after === undefined ? "removed" : "became";
}

function Line({ change }: { change: Change }) {
  const { path, before, after } = change;
  const changed = isChanged(change);
  const passages = useMemo(() => {
    if (!changed || typeof before !== "string" || typeof after !== "string") return undefined;
    return after.length > LONG_TEXT ? changedPassages(before, after) : undefined;
  }, [changed, before, after]);
  return (
    <li>
      {path && <code className="muted prose">{path}</code>}
      <div className="diff-sides">
        {!changed && <Scalar value={after} />}
        {changed && before !== undefined && (
          <del>
            <Side value={before} passages={passages?.[0]} />
          </del>
        )}
        {changed && <span className="faint small">{verb(change)}</span>}
        {changed && after !== undefined && (
          <ins>
            <Side value={after} passages={passages?.[1]} />
          </ins>
        )}
      </div>
    </li>
  );
}

/** The fields that differ between two values. `same` is said when none does. */
export function Diff({ before, after, same }: { before: unknown; after: unknown; same: string }) {
  const [whole, setWhole] = useState(false);
  const all = useMemo(() => sideBySide(before, after), [before, after]);
  const changes = all.filter(isChanged);
  if (!changes.length) return <p className="muted">{same}</p>;
  return (
    <div>
      <ul className="diff">
        <Gradually items={whole ? all : changes}>
          {(change, index) => <Line key={index} change={change} />}
        </Gradually>
      </ul>
      {!whole && all.length > changes.length && (
        <button type="button" className="link small" onClick={() => setWhole(true)}>
          Show {plural(all.length - changes.length, "unchanged field")}
        </button>
      )}
    </div>
  );
}
