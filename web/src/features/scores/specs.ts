import { label } from "../../lib/format";
import { asText, parseExact } from "../../lib/json";
import type { EvaluatorType, Spec, SpecField } from "./queries";

export type Answering = "verdict" | "labels" | "scale";

function text(form: FormData, name: string): string {
  return String(form.get(name) ?? "").replaceAll("\r\n", "\n");
}

function lines(typed: string): string[] {
  return typed
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
}

export function fieldTitle(name: string): string {
  return label(name).replace(/ usd$/, ", in US dollars").replace(/ ms$/, ", in milliseconds");
}

export function readJson(typed: string, what: string): unknown {
  try {
    return parseExact(typed);
  } catch {
    throw new Error(`${what} is not JSON. A text goes in double quotation marks, and a list in brackets.`);
  }
}

/** What a field of the form shows for a spec's value. */
export function shown({ kind }: SpecField, value: unknown): string {
  if (value === undefined || (value === null && kind !== "json")) return "";
  if (kind === "texts") return [value].flat().join("\n");
  if (kind !== "json") return asText(value);
  return JSON.stringify(value, null, JSON.stringify(value).length > 60 ? 2 : undefined);
}

function read(field: SpecField, form: FormData): unknown {
  const name = `spec.${field.name}`;
  if (field.kind === "boolean") return form.has(name) === Boolean(field.default) ? undefined : form.has(name);
  const typed = text(form, name);
  if (!typed.trim()) return field.kind === "texts" && field.required ? [] : undefined;
  if (field.kind === "texts") return lines(typed);
  if (field.kind === "json") return readJson(typed, fieldTitle(field.name));
  if (field.kind === "number" || field.kind === "integer") return Number(typed);
  return field.kind === "choice" && typed === field.default ? undefined : typed;
}

function given(spec: Spec): Spec {
  return Object.fromEntries(Object.entries(spec).filter(([, value]) => value !== undefined));
}

export function checkSpec({ type, fields }: Pick<EvaluatorType, "type" | "fields">, form: FormData): Spec {
  return given({ type, ...Object.fromEntries(fields.map((field) => [field.name, read(field, form)])) });
}

export function judgeSpec(form: FormData): Spec {
  const field = (name: string) => text(form, `spec.${name}`).trim() || undefined;
  const number = (name: string) => (field(name) ? Number(field(name)) : undefined);
  const list = (name: string) => (field(name) ? lines(field(name) ?? "") : undefined);
  const step = given({ kind: field("step_kind"), name: field("step_name") });
  const scale = given({ min: number("min"), max: number("max"), pass_at: number("pass_at") });
  const [provider, model] = JSON.parse(field("model") ?? "[]");
  return given({
    type: "judge",
    rubric: field("rubric") ?? "",
    target: field("target"),
    step: Object.keys(step).length ? step : undefined,
    labels: field("answering") === "labels" ? (list("labels") ?? []) : undefined,
    passing: list("passing"),
    scale: field("answering") === "scale" ? scale : undefined,
    show_steps: form.has("spec.show_steps") || field("target") === "trajectory",
    use_expected: form.has("spec.use_expected"),
    max_characters: number("max_characters"),
    provider,
    model,
  });
}
