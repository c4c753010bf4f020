import { resource } from "../../api/queries";
import type { Reply } from "../../api/types";

export type Backends = Reply<"/forwarding">;
export type Backend = Backends["items"][number];

export const CONTENT: Record<Backend["content"], string> = {
  stored: "As stored",
  masked: "With personal data masked",
  none: "None",
};

export function backendsQuery(refetchInterval = 3_000) {
  return { ...resource<Backends>("/forwarding"), refetchInterval };
}

export function backendPath({ name }: Backend): string {
  return `/forwarding/${encodeURIComponent(name)}`;
}
