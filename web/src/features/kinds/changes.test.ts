import { expect, test } from "vitest";
import { isChanged, sideBySide } from "./changes";

const changed = (before: unknown, after: unknown) => sideBySide(before, after).filter(isChanged);

test("a change is named by its path, whatever the order of keys", () => {
  expect(changed({ a: 1, b: { c: [1, 2] } }, { b: { c: [1, 3] }, a: 1 })).toEqual([
    { path: "b.c[1]", before: 2, after: 3 },
  ]);
});

test("a text is not the number that it spells, and null is not absence", () => {
  expect(changed({ a: "49", b: null }, { a: 49 }).map(({ path }) => path)).toEqual(["a", "b"]);
});

test("a field named like one of every object's is an ordinary field", () => {
  expect(changed({}, { constructor: 1 })).toEqual([{ path: "constructor", before: undefined, after: 1 }]);
});
