import { expect, test } from "vitest";
import { changedPassages } from "./passages";

test("one changed word deep in a long prompt is shown with its surroundings", () => {
  const prompt = (verb: string) =>
    `${"Be kind. ".repeat(200)}${verb} refund twice. ${"Be brief. ".repeat(200)}`;
  const [before, after] = changedPassages(prompt("Never"), prompt("Always")) ?? [];
  expect(before?.filter(({ changed }) => changed)).toEqual([{ text: "Never", changed: true }]);
  expect(after?.map(({ text }) => text).join("")).toBe(
    "… Be kind. Be kind. Be kind. Be kind. Always refund twice. Be brief. Be brief. Be …",
  );
});

test("texts with nothing in common are not compared word by word", () => {
  expect(changedPassages("a ".repeat(5000), "b ".repeat(5000))).toBeUndefined();
});
