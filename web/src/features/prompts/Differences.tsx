import { useMemo, useState } from "react";
import { plural } from "../../lib/format";
import { Badge, Notice } from "../../ui/marks";
import { Gradually } from "../../ui/paging";
import type { Difference } from "./queries";
import { type Line, stretchesOf } from "./words";
import "./editor.css";

const CONTEXT = 2;

function Unchanged({ lines, isFirst, isLast }: { lines: string[]; isFirst: boolean; isLast: boolean }) {
  const [isWhole, setWhole] = useState(false);
  const [from, to] = [isFirst ? 0 : CONTEXT, lines.length - (isLast ? 0 : CONTEXT)];
  const shown = (part: string[]) => part.length > 0 && <p className="muted">{`${part.join("\n")}\n`}</p>;
  if (isWhole || to - from < 3) return shown(lines);
  return (
    <>
      {shown(lines.slice(0, from))}
      <button type="button" className="link" onClick={() => setWhole(true)}>
        … {plural(to - from, "unchanged line")}
      </button>
      {shown(lines.slice(to))}
    </>
  );
}

function Words({ words }: { words: Line[] }) {
  return (
    <p>
      {words.map(({ change, text }, index) =>
        change === "same" ? (
          text
        ) : change === "added" ? (
          <ins key={index}>{text}</ins>
        ) : (
          <del key={index}>{text}</del>
        ),
      )}
    </p>
  );
}

function Changed({ section: { title, change, lines } }: { section: Difference["sections"][number] }) {
  const stretches = useMemo(() => stretchesOf(lines), [lines]);
  return (
    <li className="card">
      <header className="card-row card-head row small">
        <span className="truncate">{title.charAt(0).toUpperCase() + title.slice(1)}</span>
        {change !== "changed" && <Badge>{change}</Badge>}
      </header>
      <div className="card-row prose mono template-difference">
        {stretches.map((stretch, at) =>
          "same" in stretch ? (
            <Unchanged
              key={at}
              lines={stretch.same}
              isFirst={at === 0}
              isLast={at === stretches.length - 1}
            />
          ) : (
            <Words key={at} words={stretch.words} />
          ),
        )}
      </div>
    </li>
  );
}

type Shown = Pick<Difference, "sections" | "warnings">;

export function Differences({ difference: { sections, warnings } }: { difference: Shown }) {
  if (!sections.length) return <p className="muted">Nothing differs.</p>;
  return (
    <>
      {warnings.map((warning) => (
        <Notice key={warning} tone="warn">
          {warning}
        </Notice>
      ))}
      <ul className="stack" aria-label="Differences">
        <Gradually items={sections}>{(section, at) => <Changed key={at} section={section} />}</Gradually>
      </ul>
    </>
  );
}
