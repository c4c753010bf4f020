import { expect, test } from "vitest";
import { gist, typedValue } from "./wording";

test("a field that was not touched keeps its type", () => {
  expect(typedValue("42", 42, "It")).toBe(42);
  expect(typedValue('{"a": 1}', '{"a": 1}', "It")).toBe('{"a": 1}');
  expect(typedValue('{"a": 2}', "text", "It")).toEqual({ a: 2 });
  expect(typedValue(" ", "text", "It")).toBeNull();
});

test("a slip in JSON does not turn an object into text", () => {
  expect(() => typedValue('{"a": 1,}', { a: 1 }, "The input")).toThrow("The input is not valid JSON.");
});

test("a conversation is listed by its last message", () => {
  expect(
    gist([
      { role: "system", content: "Be brief" },
      { role: "user", content: "Hello" },
    ]),
  ).toBe("Hello");
});
