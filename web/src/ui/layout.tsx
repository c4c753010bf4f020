import { type ReactNode, useId } from "react";
import { useTitle } from "../lib/hooks";

export function PageHeader({ title, children }: { title: string; children?: ReactNode }) {
  useTitle(title);
  return (
    <header className="page-header">
      <h1 className="truncate">{title}</h1>
      {children}
    </header>
  );
}

export function Section({ title, hint, children }: { title: string; hint?: ReactNode; children: ReactNode }) {
  const id = useId();
  return (
    <section className="stack" aria-labelledby={id}>
      <header className="row wrap">
        <h2 id={id}>{title}</h2>
        {hint && <span className="faint small">{hint}</span>}
      </header>
      {children}
    </section>
  );
}

/** A named value in a `<dl class="facts">` or `<dl class="figures">`. An absent one is left out. */
export function Fact({ name, children }: { name: string; children: ReactNode }) {
  if (children == null || children === false || children === "") return null;
  return (
    <div>
      <dt>{name}</dt>
      <dd>
        {typeof children === "string" ? (
          <span className="truncate" title={children}>
            {children}
          </span>
        ) : (
          children
        )}
      </dd>
    </div>
  );
}
