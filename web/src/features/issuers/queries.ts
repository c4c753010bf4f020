import { resource } from "../../api/queries";
import type { Reply } from "../../api/types";

export type IssuerList = Reply<"/issuers">;
export type Issuer = IssuerList["items"][number];
export type IssuerKey = Issuer["keys"][number];
export type TokenCount = IssuerList["refused"][number]["count"];

export const FACTS = ["tenant", "principal", "decisions"] as const;

export function issuersQuery() {
  return resource<IssuerList>("/issuers");
}

export function issuerPath({ name }: Issuer): string {
  return `/issuers/${encodeURIComponent(name)}`;
}
