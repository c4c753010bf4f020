import { expect, test } from "vitest";
import { aligned, excerpt, type Step } from "./steps";

function step(kind: string, name: string, input: unknown = null): Step {
  return { kind, name, input, span_id: "", output: null, error: null };
}

test("a missing call leaves a gap, and a changed argument is marked", () => {
  const pairs = aligned(
    [step("tool", "look"), step("tool", "check"), step("action", "refund", { to: "a" })],
    [step("tool", "look"), step("action", "refund", { to: "b" }), step("tool", "mail")],
  );
  expect(pairs.map((pair) => [pair.baseline?.name, pair.candidate?.name, pair.differs])).toEqual([
    ["look", "look", false],
    ["check", undefined, true],
    ["refund", "refund", true],
    [undefined, "mail", true],
  ]);
});

test("the id of a model's tool call is no difference, but a tool's own id is", () => {
  const differs = (kind: string) =>
    aligned([step(kind, "x", [{ id: "1", name: "look" }])], [step(kind, "x", [{ id: "2", name: "look" }])])[0]
      ?.differs;
  expect([differs("llm"), differs("tool")]).toEqual([false, true]);
});

test("a long line is shown from where it differs", () => {
  const [one, other] = ["acct_1", "pm_2"].map((to) =>
    step("tool", "refund", { note: "x".repeat(99), destination: to }),
  );
  expect(one && excerpt(one, other)).toBe('…xxx","destination":"acct_1"}');
});
