import type { ReactNode } from "react";
import { CopyButton } from "./copy";

interface Props {
  label: string;
  secret: string;
  /** What the button that copies it is called. */
  copy: string;
  /** Further rows of the card. */
  usage?: ReactNode;
  onDone: () => void;
  children: ReactNode;
}

/** A secret that the server will not give again. */
export function ShownOnce({ label, secret, copy, usage, onDone, children }: Props) {
  return (
    <section className="card" aria-label={label}>
      <header className="card-row card-head row">
        <span className="grow prose">{children}</span>
        <button type="button" className="button" onClick={onDone}>
          Done
        </button>
      </header>
      <div className="card-row row">
        <code className="prose" style={{ userSelect: "all" }}>
          {secret}
        </code>
        <CopyButton text={() => secret} label={copy} />
      </div>
      {usage}
    </section>
  );
}
