import { ChevronRight } from "lucide-react";
import { type ReactNode, use, useState } from "react";
import { count } from "../../lib/format";
import { asText, isContainer } from "../../lib/json";
import { Sought } from "../../ui/Text";
import { Value } from "../../ui/Value";

interface Props {
  title: string;
  /** What the section shows. With nothing in it the section is left out. */
  value: unknown;
  /** For a tool's arguments or result, where an empty list or object is an answer. */
  evenEmpty?: boolean;
  closed?: boolean;
  children?: ReactNode;
}

/** A section of a span that folds. It opens by itself when it holds the words being searched for. */
export function Fold({ title, value, evenEmpty, closed, children }: Props) {
  const sought = use(Sought).toLowerCase();
  const [chosen, setChosen] = useState<boolean>();
  const size = isContainer(value) ? Object.keys(value).length : undefined;
  if (value == null || (size === 0 && !evenEmpty)) return null;

  const open = chosen ?? (!closed || (sought !== "" && asText(value).toLowerCase().includes(sought)));
  return (
    <section className="fold" aria-label={title}>
      <h3>
        <button type="button" className="row" aria-expanded={open} onClick={() => setChosen(!open)}>
          <ChevronRight /> {title}
          {!open && size !== undefined && <span className="faint">{count(size)}</span>}
        </button>
      </h3>
      {open && <div className="stack">{children ?? <Value value={value} />}</div>}
    </section>
  );
}
