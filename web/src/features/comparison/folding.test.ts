import { expect, test } from "vitest";
import { folded } from "./folding";

test.each([
  ["abcdefXghijk", "a4fXg4"],
  ["abcdXe", "abcdXe"],
  ["abcdefg", "abcdefg"],
])("%s is shown as %s", (steps, shown) => {
  const lines = folded([...steps], (step) => step === "X");
  expect(lines.map((line) => ("step" in line ? line.step : line.folded)).join("")).toBe(shown);
});
