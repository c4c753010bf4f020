import { Download } from "lucide-react";
import { API } from "../../api/client";
import { tracePath } from "../../api/queries";
import { queryString } from "../../lib/url";
import { useRun } from "../run/useRun";

export function ReportLink() {
  const { traceId, baseline } = useRun();
  return (
    <a
      className="button"
      href={`${API}${tracePath(traceId)}/report${queryString({ baseline })}`}
      download
      title="Save the explanation as one HTML file, for a post-mortem"
    >
      <Download /> Report
    </a>
  );
}
