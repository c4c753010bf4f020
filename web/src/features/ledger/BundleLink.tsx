import { FileLock } from "lucide-react";
import { tracePath } from "../../api/queries";
import { DownloadLink } from "../../ui/DownloadLink";
import { useMay } from "../people/me";
import { useRun } from "../run/useRun";

export function BundleLink() {
  const { traceId } = useRun();
  if (!useMay("traces", "evidence", "export")) return null;
  return (
    <DownloadLink
      path={`${tracePath(traceId)}/bundle`}
      title="Save the task's evidence with its proofs, which butfor verify checks offline"
    >
      <FileLock /> Bundle
    </DownloadLink>
  );
}
