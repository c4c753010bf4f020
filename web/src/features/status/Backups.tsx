import { useQuery } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { items } from "../../api/queries";
import type { Reply } from "../../api/types";
import { bytes, duration } from "../../lib/format";
import { Snippet } from "../../ui/copy";
import { DownloadLink, download } from "../../ui/DownloadLink";
import { Section } from "../../ui/layout";
import { Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { useMe } from "../people/me";

type Backup = Reply<"/backups">["items"][number];

const BACKUPS: Column<Backup>[] = [
  { name: "As of", width: "24%", cell: ({ taken_at }) => <Time at={taken_at} /> },
  { name: "Backup", cell: ({ id }) => <code className="muted">{id}</code> },
  { name: "Size", width: 110, numeric: true, cell: (backup) => bytes(backup.bytes) },
  {
    name: "Sent in",
    width: 130,
    numeric: true,
    cell: ({ taken_at, sent_at }) => duration(Date.parse(sent_at) - Date.parse(taken_at)),
  },
];

function Latest() {
  const sent = useQuery({ ...items<Backup>("/backups", { limit: 3 }), refetchInterval: 5_000 });
  return (
    <Section title="Backups" hint="Of every project. The server keeps none of the files">
      <Loaded query={sent}>
        {(backups) =>
          backups.length ? (
            <div className="card">
              <Table label="Latest backups" columns={BACKUPS} rows={backups} rowKey={({ id }) => id} />
            </div>
          ) : (
            <>
              <p className="muted">
                None has been taken. Run the first daily, and the second every few minutes:
              </p>
              <Snippet code={"butfor backup /backups\nbutfor backup /backups --erasures-only"} />
            </>
          )
        }
      </Loaded>
      <div className="row wrap">
        <button type="button" className="button" onClick={() => download("/backups", "post")}>
          <Download /> Download a backup
        </button>
        <DownloadLink path="/backups/erasures">
          <Download /> Download the list of erasures
        </DownloadLink>
        <span className="faint small">With the list, a restore erases again whoever was erased since</span>
      </div>
    </Section>
  );
}

export function Backups() {
  return useMe().manages_server && <Latest />;
}
