import { expect, test } from "vitest";
import { type Line, stretchesOf } from "./words";

test("a changed line shows the phrase that changed, between the lines that stayed", () => {
  const stretches = stretchesOf([
    { change: "same", text: "Be brief." },
    { change: "removed", text: "Refund any order at once." },
    { change: "added", text: "Refund only damaged goods at once." },
  ]);
  const [same, changed] = stretches;
  expect(same).toEqual({ same: ["Be brief."] });
  const words = changed && "words" in changed ? changed.words : [];
  const without = (change: string) => words.filter((word) => word.change !== change).map(({ text }) => text);
  expect(without("added").join("")).toBe("Refund any order at once.");
  expect(without("removed").join("")).toBe("Refund only damaged goods at once.");
  expect(words.map(({ change }) => change)).toEqual(["same", "removed", "added", "same"]);
});

test.each([
  ["0", "0.2"],
  ["0.2", "0.7"],
  ["Größe", "Grüße"],
])("%s becomes %s as a whole", (before, after) => {
  const lines: Line[] = [
    { change: "removed", text: before },
    { change: "added", text: after },
  ];
  expect(stretchesOf(lines)).toEqual([{ words: lines }]);
});

test("an added empty line can be seen", () => {
  expect(stretchesOf([{ change: "added", text: "" }])).toEqual([{ words: [{ change: "added", text: "↵" }] }]);
});
