export type Parameters = Record<string, string | number | string[] | null | undefined>;

export function queryString(parameters: Parameters): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) {
    for (const item of [value].flat()) if (item != null && item !== "") query.append(name, String(item));
  }
  return query.size ? `?${query}` : "";
}

/** Every value stays text: the router's own parser would round an id made of digits. */
export function parseQuery(text: string): Record<string, string | string[]> {
  const query = new URLSearchParams(text);
  const entries = [...query.keys()].map((name) => {
    const values = query.getAll(name);
    return [name, values.length === 1 ? values[0] : values];
  });
  return Object.fromEntries(entries);
}

/** The parameters that choose runs. */
export const SELECTION = ["filter", "range", "since", "until"] as const;

/**
 * A validator for a route whose parameters are each one optional text. It drops any other, which a page
 * would pass on and the API refuse.
 */
export function texts<Name extends string>(...names: Name[]) {
  return (search: Record<string, unknown>) =>
    Object.fromEntries([
      ...Object.keys(search).map((name) => [name, undefined]),
      ...names.map((name) => [name, [search[name]].flat()[0] || undefined]),
    ]) as { [Key in Name]?: string };
}
