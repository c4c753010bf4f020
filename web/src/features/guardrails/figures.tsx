import { Link } from "@tanstack/react-router";
import clsx from "clsx";
import type { ReactNode } from "react";
import { count, plural } from "../../lib/format";
import type { Figure } from "./queries";
import "./guardrails.css";

export function FigureLink({ figure, children }: { figure: Figure; children: ReactNode }) {
  return (
    <Link
      to="/runs"
      search={{ filter: figure.filter }}
      className="figure"
      data-figure-tone={figure.tone}
      title={`Open ${plural(figure.runs, "run")}`}
    >
      {children}
    </Link>
  );
}

interface Props {
  items: Figure[];
  /** Side by side, each with what it counts. */
  inline?: boolean;
}

/** Those that are not zero. */
export function Figures({ items, inline }: Props) {
  const shown = items.filter((figure) => figure.count > 0);
  if (!shown.length) return inline ? null : <span className="faint">None</span>;
  return (
    <ul className={clsx("figure-list", inline && "inline")}>
      {shown.map((figure) => (
        <li key={figure.id + figure.label}>
          <FigureLink figure={figure}>
            <b>{inline ? plural(figure.count, figure.unit) : count(figure.count)}</b> {figure.label}
          </FigureLink>
        </li>
      ))}
    </ul>
  );
}
