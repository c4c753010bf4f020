import { expect, test } from "vitest";
import type { Chart } from "../charts/queries";
import { added, moved, replaced } from "./arranging";

const chart = (name: string) => ({ section: name[0], title: name[1] }) as Chart;
const names = (charts: Chart[]) => charts.map(({ section, title }) => section + title).join(" ");
const CHARTS = ["A1", "A2", "B3"].map(chart);

test("a section's charts stay together", () => {
  expect(names(moved(CHARTS, 0, 2))).toBe("A2 B3 B1");
  expect(names(moved(CHARTS, 2, 1))).toBe("A1 A3 A2");
  expect(names(added(CHARTS, chart("A4")))).toBe("A1 A2 A4 B3");
  expect(names(replaced(CHARTS, 0, chart("A9")))).toBe("A9 A2 B3");
  expect(names(replaced(CHARTS, 0, chart("B9")))).toBe("A2 B3 B9");
});
