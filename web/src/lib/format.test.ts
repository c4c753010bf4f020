import { expect, test } from "vitest";
import { bytes, cost, duration } from "./format";

test.each([
  [0, "0 ms"],
  [0.042, "0.04 ms"],
  [999.7, "1.00 s"],
  [14_020, "14.0 s"],
  [59_980, "1 min 0 s"],
  [7_199_000, "2 h 0 min"],
  [432_000_000, "5.0 d"],
])("%d ms reads %s", (ms, text) => {
  expect(duration(ms)).toBe(text);
});

test("a small cost is not rounded to nothing, and an unknown one is not zero", () => {
  expect([0.000_123, 0, 1234.5, null].map(cost)).toEqual(["$0.00012", "$0.00", "$1,234.50", "–"]);
});

test("sizes are in binary units", () => {
  expect([0, 1536, 64 * 2 ** 20].map(bytes)).toEqual(["0 B", "1.5 KiB", "64 MiB"]);
});
