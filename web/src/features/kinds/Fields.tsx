import { EyeOff } from "lucide-react";
import { type ReactNode, useId } from "react";
import type { SpanView } from "../../api/types";
import { asText, isContainer } from "../../lib/json";
import { CopyButton } from "../../ui/copy";
import { Gradually } from "../../ui/paging";
import { Text } from "../../ui/Text";
import { Value } from "../../ui/Value";
import { field, type StandIn, standIn } from "./attributes";
import "./kinds.css";

export interface OfSpan {
  span: SpanView;
}

/** A part of a span's view that is always open. */
export function Panel({ title, aside, children }: { title: string; aside?: ReactNode; children: ReactNode }) {
  const id = useId();
  return (
    <section className="panel stack" aria-labelledby={id}>
      <header className="row wrap">
        <h3 id={id}>{title}</h3>
        {aside}
      </header>
      {children}
    </section>
  );
}

/** A named value in a `<dl class="fields">`. An absent one is left out. */
export function Row({ name, children }: { name: string; children: ReactNode }) {
  if (children == null || children === false || children === "") return null;
  return (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}

const MOST_PAIRS = 24;

function isFlat(value: unknown): boolean {
  return !isContainer(value) || (Array.isArray(value) && value.length <= 8 && !value.some(isContainer));
}

function flatText(value: unknown): string {
  return Array.isArray(value) && value.length ? value.map((item) => asText(item)).join(", ") : asText(value);
}

/** A text as prose, a list as a list and a plain object as its pairs. Anything deeper is a tree. */
export function Readable({ value }: { value: unknown }) {
  if (!isContainer(value)) return <Text text={asText(value)} limit={600} />;
  const entries = Object.entries(value);
  if (!entries.length) return <span className="faint">None</span>;
  if (Array.isArray(value) && !value.some(isContainer))
    return (
      <ul className="points">
        <Gradually items={value}>
          {(item, index) => (
            <li key={index}>
              <Text text={asText(item)} limit={300} />
            </li>
          )}
        </Gradually>
      </ul>
    );
  if (Array.isArray(value) || entries.length > MOST_PAIRS || !entries.every(([, item]) => isFlat(item)))
    return <Value value={value} />;
  return (
    <ul className="pairs">
      {entries.map(([name, item]) => (
        <li key={name}>
          <span className="muted">{name}:</span> <Text text={flatText(item)} limit={300} />
        </li>
      ))}
    </ul>
  );
}

export function Id({ text }: { text: string }) {
  return (
    <span className="row id">
      <code className="truncate" title={text}>
        {text}
      </code>
      <CopyButton text={() => text} label="Copy" />
    </span>
  );
}

export function NotRecorded({ digest, reference }: StandIn) {
  return (
    <div className="not-recorded small">
      <span className="row muted">
        <EyeOff /> {reference ? "Not recorded. Your own store holds it" : "Not recorded, only its digest"}
      </span>
      {reference && <Id text={reference} />}
      {digest && <Id text={digest} />}
    </div>
  );
}

interface FieldProps extends OfSpan {
  name: string;
  attribute: string;
  /** It is an id or a digest. */
  id?: boolean;
}

export function Field({ span, name, attribute, id }: FieldProps) {
  const value = field(span, attribute);
  const absent = standIn(span, attribute);
  if (value == null || value === "") return <Row name={name}>{absent && <NotRecorded {...absent} />}</Row>;
  return <Row name={name}>{id ? <Id text={asText(value)} /> : <Readable value={value} />}</Row>;
}
