import { parseExact } from "../lib/json";
import { type Parameters, queryString } from "../lib/url";
import { noteAnswer } from "./connection";
import { hasEntered, projectHeader } from "./project";
import type { Schema } from "./types";

export const API = "/api/v1";

interface Problem {
  title?: string;
  detail?: string;
  position?: number;
  length?: number;
  sampled_out?: Schema<"SampledOutRun">;
}

export class ApiError extends Error {
  /** 0 when the server did not answer. */
  readonly status: number;
  /** Where the mistake in a filter lies, in code points. */
  readonly mistake?: { position: number; length: number };

  /** What is left of the run that was asked for, if sampling has dropped it. */
  readonly sampledOut?: Schema<"SampledOutRun">;

  /** What was asked for, under the API's address. */
  readonly path?: string;

  constructor(status: number, problem: Problem, path?: string) {
    super(problem.detail ?? problem.title ?? `The server answered with status ${status}.`);
    this.status = status;
    this.path = path;
    this.sampledOut = problem.sampled_out;
    if (problem.position != null) this.mistake = { position: problem.position, length: problem.length ?? 1 };
  }

  get isRefusal(): boolean {
    return this.status >= 400 && this.status < 500;
  }
}

async function respond(path: string, options: RequestInit): Promise<Response> {
  const headers = { ...projectHeader(), ...options.headers };
  const response = await fetch(API + path, { ...options, headers }).catch((error: unknown) => {
    if (options.signal?.aborted) throw error;
    noteAnswer(false);
    throw new ApiError(0, { detail: "The server does not answer. Is butfor serve still running?" });
  });
  noteAnswer(true);
  // The session or the membership has ended. Loading anew also takes what was read off the page.
  const isShutOut = response.status === 401 || ([403, 404].includes(response.status) && path === "/me");
  if (isShutOut && hasEntered() && !path.startsWith("/sign-in")) location.reload();
  if (!response.ok) throw new ApiError(response.status, await response.json().catch(() => ({})), path);
  return response;
}

export async function request(path: string, options: RequestInit): Promise<string> {
  return (await respond(path, options)).text();
}

/** Each value of a reply in JSON Lines, as it comes. */
export async function* postForLines<Line>(path: string, body: unknown, signal: AbortSignal) {
  const headers = { "Content-Type": "application/json" };
  const response = await respond(path, { method: "POST", headers, body: JSON.stringify(body), signal });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unended = "";
  for (let piece = await reader?.read(); piece && !piece.done; piece = await reader?.read()) {
    const lines = (unended + piece.value).split("\n");
    unended = lines.pop() ?? "";
    for (const line of lines) if (line) yield JSON.parse(line) as Line;
  }
}

export async function get<Reply>(path: string, parameters: Parameters, signal: AbortSignal): Promise<Reply> {
  return parseExact(await request(path + queryString(parameters), { signal })) as Reply;
}

/** Of a list that comes whole. */
export async function getItems<Item>(path: string, parameters: Parameters, signal: AbortSignal) {
  return (await get<{ items: Item[] }>(path, parameters, signal)).items;
}

export async function send(
  method: string,
  path: string,
  body: unknown,
  signal?: AbortSignal,
): Promise<string> {
  const headers = { "Content-Type": "application/json" };
  return request(path, { method, headers, body: JSON.stringify(body), signal });
}

/** Gives the reply, which is null where there is none. */
export async function ask<Reply>(method: string, path: string, body?: unknown): Promise<Reply> {
  return parseExact((await send(method, path, body)) || "null") as Reply;
}

/** One that only reads takes a signal, since the server stops its queries when it is aborted. */
export async function post<Reply>(path: string, body: unknown, signal?: AbortSignal): Promise<Reply> {
  return parseExact(await send("POST", path, body, signal)) as Reply;
}

export async function put(path: string, body: unknown): Promise<void> {
  await send("PUT", path, body);
}

export async function patch(path: string, body: unknown): Promise<void> {
  await send("PATCH", path, body);
}

export async function remove(path: string): Promise<void> {
  await request(path, { method: "DELETE" });
}
