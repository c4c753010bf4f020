import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Download } from "lucide-react";
import type { ReactNode } from "react";
import { count, plural } from "../../lib/format";
import { queryString } from "../../lib/url";
import { DownloadLink } from "../../ui/DownloadLink";
import { Section } from "../../ui/layout";
import { Loaded, NotAllowed } from "../../ui/states";
import { hindrance, useMe } from "../people/me";
import { type Dataset, datasetPath, datasetQueries } from "./queries";

interface FormatProps {
  dataset: Dataset;
  format: string;
  name: string;
  children: ReactNode;
}

function Format({ dataset, format, name, children }: FormatProps) {
  const path = `${datasetPath(dataset.name)}/export${queryString({ format, version: dataset.version })}`;
  return (
    <div className="card-row row">
      <div className="grow">
        <strong>{name}</strong>
        <p className="muted">{children}</p>
      </div>
      <DownloadLink path={path} aria-label={`Download ${name}`}>
        <Download /> Download
      </DownloadLink>
    </div>
  );
}

function Skipped({ dataset }: { dataset: Dataset }) {
  const report = useQuery(datasetQueries.chatReport(dataset));
  const version = String(dataset.version);
  return (
    <Section title="In chat format" hint={report.data && plural(report.data.exported, "conversation")}>
      <Loaded query={report}>
        {({ skipped }) => (
          <ul className="card">
            {skipped.map(({ reason, count: number, case_ids }) => (
              <li key={reason} className="card-row">
                <p>
                  <strong>{count(number)} skipped.</strong> {reason}
                </p>
                <p className="row wrap small">
                  {case_ids.map((id) => (
                    <Link
                      key={id}
                      from="/datasets/$name"
                      search={{ version, case: id }}
                      className="link mono"
                    >
                      {id}
                    </Link>
                  ))}
                  {number > case_ids.length && <span className="faint">and more</span>}
                </p>
              </li>
            ))}
            {!skipped.length && <li className="card-row muted">No case is skipped.</li>}
          </ul>
        )}
      </Loaded>
    </Section>
  );
}

export function Export({ dataset }: { dataset: Dataset }) {
  const reason = hindrance(useMe(), "export");
  if (reason) return <NotAllowed reason={reason} />;
  return (
    <div className="scroll">
      <div className="sheet narrow">
        <div className="card">
          <Format dataset={dataset} format="jsonl" name="JSON Lines">
            Everything. The gate and pytest run from this file with no server.
          </Format>
          <Format dataset={dataset} format="csv" name="CSV">
            Everything, for a spreadsheet. Importing it again edits the same cases.
          </Format>
          <Format dataset={dataset} format="chat" name="Chat">
            Conversations for fine-tuning, with tool calls. A bad run’s answer is never the target.
          </Format>
        </div>
        <Skipped dataset={dataset} />
      </div>
    </div>
  );
}
