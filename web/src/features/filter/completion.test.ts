import { expect, test } from "vitest";
import { equals, slotAt } from "./completion";

test.each([
  ["", "field", "", 0],
  ["sta", "field", "sta", 0],
  ["status ", "operator", "", 7],
  ["status=", "value", "", 7],
  ["status != er", "value", "er", 10],
  ['user = "Ann and B', "value", "Ann and B", 7],
  ['user = "a = b" ', "connective", "", 15],
  ["cost > 1 AND not (to", "field", "to", 18],
  ["tool in (a, ", "value", "", 12],
  ["tool not in (a, b) o", "connective", "o", 19],
])("after %j comes a %s", (text, expects, prefix, start) => {
  expect(slotAt(text)).toMatchObject({ expects, prefix, start });
});

test("a value belongs to the field of its own condition", () => {
  expect(slotAt("status = ok and model = gp").field).toBe("model");
});

test.each([
  ["A-1042", "user = A-1042"],
  ["and", 'user = "and"'],
  ['x" or cost > 0', 'user = "x\\" or cost > 0"'],
])("%j stays one value", (value, filter) => {
  expect(equals("user", value)).toBe(filter);
});
