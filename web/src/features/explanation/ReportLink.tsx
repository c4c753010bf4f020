import { Download } from "lucide-react";
import { tracePath } from "../../api/queries";
import { queryString } from "../../lib/url";
import { DownloadLink } from "../../ui/DownloadLink";
import { useRun } from "../run/useRun";

export function ReportLink() {
  const { traceId, baseline } = useRun();
  return (
    <DownloadLink
      path={`${tracePath(traceId)}/report${queryString({ baseline })}`}
      title="Save the explanation as one HTML file, for a post-mortem"
    >
      <Download /> Report
    </DownloadLink>
  );
}
