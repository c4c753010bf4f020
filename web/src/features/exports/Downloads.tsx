import { Download } from "lucide-react";
import { useState } from "react";
import { type Selection, toParameters } from "../../api/queries";
import { type Parameters, queryString } from "../../lib/url";
import { DownloadLink } from "../../ui/DownloadLink";
import { Menu } from "../../ui/Menu";
import { Segmented } from "../../ui/Segmented";
import { useMay } from "../people/me";

const TABLES = { csv: "CSV", jsonl: "JSON Lines", parquet: "Parquet" };

interface Props {
  subject: "runs" | "spans" | "metrics";
  parameters: Parameters;
}

export function Downloads({ subject, parameters }: Props) {
  const isWhole = useMay("content", "evidence") && subject === "spans";
  return Object.entries({ ...TABLES, ...(isWhole && { otlp: "OTLP" }) }).map(([format, name]) => (
    <DownloadLink
      key={format}
      className="option"
      path={`/exports/${subject}${queryString({ ...parameters, format })}`}
    >
      <Download /> Download {name}
    </DownloadLink>
  ));
}

function Choices({ selection: { order: _, ...selection } }: { selection: Selection }) {
  const [subject, setSubject] = useState<"runs" | "spans">("runs");
  const [allTraffic, setAllTraffic] = useState(false);
  const all_traffic = subject === "runs" && allTraffic ? "true" : undefined;
  return (
    <>
      <div className="stack menu-part">
        <Segmented
          label="What to export"
          options={[
            { value: "runs", label: "Runs that match" },
            { value: "spans", label: "Their spans" },
          ]}
          value={subject}
          onChoose={setSubject}
        />
        {subject === "runs" && (
          <label className="row small muted">
            <input type="checkbox" checked={allTraffic} onChange={() => setAllTraffic(!allTraffic)} />
            With those sampled out or expired
          </label>
        )}
      </div>
      <hr />
      <Downloads subject={subject} parameters={{ ...toParameters(selection), all_traffic }} />
    </>
  );
}

export function ExportRuns({ selection }: { selection: Selection }) {
  if (!useMay("export")) return null;
  return (
    <Menu
      label="Export"
      className="button"
      face={
        <>
          <Download className="faint" /> Export
        </>
      }
    >
      <Choices selection={selection} />
    </Menu>
  );
}
