import type { components, paths } from "./schema";

/** The server sends every field, also those that the document calls optional because they have a default. */
type Complete<Shape> = unknown extends Shape
  ? Shape
  : Shape extends object
    ? { [Field in keyof Shape]-?: Complete<Shape[Field]> }
    : Shape;

export type Schema<Name extends keyof components["schemas"]> = Complete<components["schemas"][Name]>;

export type Reply<Path extends string> = paths[`/api/v1${Path}` & keyof paths] extends {
  get: { responses: { 200: { content: { "application/json": infer Body } } } };
}
  ? Complete<Body>
  : never;

export type Page<Item> = Omit<Reply<"/runs">, "items"> & { items: Item[] };

export type Comparison = Schema<"Comparison">;
export type Drill = Schema<"Drill">;
export type DrillAnswer = Schema<"DrillAnswer">;
export type DrillDraft = Schema<"DrillDraft">;
export type DrillResult = Schema<"DrillResult">;
export type Explanation = Schema<"Explanation">;
export type Inbox = Schema<"IncidentList">;
export type Incident = Schema<"Incident">;
export type MemoryPast = Schema<"MemoryPast">;
export type MemoryUse = Schema<"MemoryUse">;
export type Message = Schema<"Message">;
export type Overview = Schema<"Overview">;
export type Progress = Schema<"Progress">;
export type Reconcilers = Schema<"Reconcilers">;
export type RecordedEvidence = Schema<"RecordedEvidence">;
export type Run = Schema<"Run">;
export type RunGroup = Schema<"RunGroup">;
export type Scoreboard = Schema<"Scoreboard">;
export type SpanRef = Schema<"SpanRef">;
export type SpanRow = Schema<"SpanRow">;
export type SpanView = Schema<"SpanView">;
export type Statement = Schema<"Statement">;
export type TaskRuns = Schema<"TaskRuns">;
export type TraceView = Schema<"TraceView">;
export type Turn = Schema<"Turn">;

export type FilterField = Reply<"/filter/fields">["items"][number];
export type Price = Reply<"/prices">["items"][number];
export type ServerStatus = Reply<"/status">;
export type Stats = Reply<"/stats">;
export type ToolEffect = Reply<"/tools">["items"][number];

export type Kind = SpanRow["kind"];
export type Review = NonNullable<Run["review"]>;
export type Status = Run["status"];
