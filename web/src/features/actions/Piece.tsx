import { FileJson, PanelRightOpen } from "lucide-react";
import type { ReactNode } from "react";
import type { SpanRef } from "../../api/types";
import { TrustBadge } from "../../ui/marks";
import { Time } from "../../ui/Time";
import { EvidenceLink } from "../span/evidence";

interface Props {
  span?: SpanRef | null;
  /** The API's address of evidence that is no span. */
  address?: string;
  at?: string | null;
  /** Null where nothing was learnt, so that there is nothing to trust. */
  verified?: boolean | null;
  children: ReactNode;
}

/** One thing that the record says of an action, with who says so and the way to its evidence. */
export function Piece({ span, address, at, verified = false, children }: Props) {
  return (
    <div className="piece">
      <div className="stack">{children}</div>
      <div className="row piece-marks">
        {at && (
          <span className="faint small">
            <Time at={at} />
          </span>
        )}
        {verified !== null && <TrustBadge verified={verified} />}
        {span && (
          <EvidenceLink span={span} className="icon-button" title="Open the evidence">
            <PanelRightOpen />
          </EvidenceLink>
        )}
        {!span && address && (
          <a
            href={address}
            target="_blank"
            rel="noreferrer"
            className="icon-button"
            title="Open the stored observations"
          >
            <FileJson />
          </a>
        )}
      </div>
    </div>
  );
}

export function Missing({ children }: { children: ReactNode }) {
  return <p className="muted">{children}</p>;
}
