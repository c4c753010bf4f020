import { expect, test } from "vitest";
import { recordedResult } from "./answers";

test("a recorded result is found by the arguments, whatever their order, and else by the tool", () => {
  const results = [
    { name: "find", arguments: { order: 1 }, result: "first" },
    { name: "find", arguments: { order: 2, deep: true }, result: "second" },
  ];
  const found = (name: string, given: string) => recordedResult({ id: "", name, arguments: given }, results);
  expect(found("find", '{"deep":true,"order":2}')).toEqual({ result: "second", isForSameArguments: true });
  expect(found("find", '{"order": 3')).toEqual({ result: "first", isForSameArguments: false });
  expect(found("refund", "{}")).toBeUndefined();
});
