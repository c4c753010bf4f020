import { expect, test } from "vitest";
import { colours } from "./palette";
import { lineAt } from "./points";
import type { Series } from "./queries";
import { amount, change, ticks, timeTick } from "./units";

test("an axis has round steps in one unit", () => {
  const labels = (...asked: Parameters<typeof ticks>) => ticks(...asked).map(({ label }) => label);
  expect(labels(0, 1, "count")).toEqual(["0", "1"]);
  expect(labels(0, 0, "count")).toEqual(["0", "1"]);
  expect(labels(0, 9, "count")).toEqual(["0", "5", "10"]);
  expect(labels(0, 1_700_000, "tokens")).toEqual(["0", "500K", "1M", "1.5M", "2M"]);
  expect(labels(0, 1400, "milliseconds")).toEqual(["0", "0.5 s", "1 s", "1.5 s"]);
  expect(labels(0, 400_000, "milliseconds")).toEqual(["0", "2 min", "4 min", "6 min", "8 min"]);
  expect(labels(0, 0.55, "usd")).toEqual(["0", "$0.20", "$0.40", "$0.60"]);
  expect(labels(0.9, 1, "ratio")).toEqual(["90%", "92.5%", "95%", "97.5%", "100%"]);
  expect(labels(-1, 0.4, "number")).toEqual(["-1", "-0.5", "0", "0.5"]);
});

test("a time axis names midnight by its day", () => {
  const at = (hour: number) => new Date(2027, 0, 5, hour).getTime() / 1000;
  expect([
    timeTick(at(0), 3600),
    timeTick(at(6), 3600),
    timeTick(at(6), 5),
    timeTick(at(0), 31 * 86_400),
  ]).toEqual(["Jan 5", "06:00", "06:00:00", "Jan 2027"]);
});

test("a rate is not rounded to all or nothing", () => {
  const shown = [0, 0.00001, 0.0042, 0.99999, 1].map((ratio) => amount(ratio, "ratio"));
  expect(shown).toEqual(["0%", "<0.01%", "0.42%", ">99.9%", "100%"]);
  expect([change(0.05, 0.02, "ratio"), change(75, 100, "count"), change(400, 10, "usd")]).toEqual([
    "3 pp",
    "25%",
    "40×",
  ]);
});

test("a value keeps its colour, and no two in a chart share one", () => {
  const first = colours("user", [..."abcdefg"]);
  expect(colours("user", ["c", "a"])).toEqual([first[2], first[0]]);
  expect(colours("user", ["h"])).toEqual([first[0]]);
  expect(new Set(colours("user", [..."ahbcdef", null])).size).toBe(8);
  expect(colours("final_state", ["duplicated"])).toEqual(["--series-bad"]);
});

test("the pointer means the nearest line, or the part of a stack that it is on", () => {
  const lines = [10, 0, 2, null].map((value) => ({ values: [value] }) as Series);
  expect([1, 11, 50].map((height) => lineAt(lines, 0, height, true))).toEqual([0, 2, 2]);
  expect([0.4, 3, 50].map((height) => lineAt(lines, 0, height, false))).toEqual([1, 2, 0]);
});
