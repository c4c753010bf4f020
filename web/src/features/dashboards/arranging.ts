import type { Chart } from "../charts/queries";

/** A chart that is moved joins the section that it lands in. */
export function moved(charts: Chart[], from: number, to: number): Chart[] {
  const [chart, target] = [charts[from], charts[to]];
  if (!chart || !target) return charts;
  return charts.toSpliced(from, 1).toSpliced(to, 0, { ...chart, section: target.section });
}

/** After the last of its section, or else at the end. */
export function added(charts: Chart[], chart: Chart): Chart[] {
  const last = charts.findLastIndex(({ section }) => section === chart.section);
  return charts.toSpliced(last < 0 ? charts.length : last + 1, 0, chart);
}

export function replaced(charts: Chart[], place: number, chart: Chart): Chart[] {
  return charts[place]?.section === chart.section
    ? charts.with(place, chart)
    : added(charts.toSpliced(place, 1), chart);
}

/** The places of neighbours that have the same section. */
export function sections(charts: Chart[]): { heading: string; places: number[] }[] {
  const found: { heading: string; places: number[] }[] = [];
  for (const [place, { section }] of charts.entries()) {
    if (found.at(-1)?.heading !== section) found.push({ heading: section, places: [] });
    found.at(-1)?.places.push(place);
  }
  return found;
}
