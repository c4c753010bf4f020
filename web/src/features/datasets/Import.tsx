import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { useState } from "react";
import { bytes, plural } from "../../lib/format";
import { Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { Loading } from "../../ui/states";
import { Table } from "../../ui/Table";
import { CASE_COLUMNS } from "./Cases";
import {
  type Change,
  type Dataset,
  datasetPath,
  type Part,
  type Preview,
  upload,
  useDatasetChange,
} from "./queries";
import { changesAnything, counts, outcome, privacyNote } from "./wording";

const MAX_BYTES = 256 * 2 ** 20;
const PARTS: Record<Part, string> = {
  input: "Input",
  expected: "Expected answer",
  id: "Id",
  criteria: "Criteria",
  metadata: "Metadata",
  source_trace_id: "Original run",
  recording: "Recording",
  ignore: "Leave out",
};
const ENCODINGS = {
  "": "Unicode",
  cp1252: "Western European (Windows)",
  cp1250: "Central European (Windows)",
  cp1251: "Cyrillic (Windows)",
  mac_roman: "Western European (Mac)",
  cp932: "Japanese (Shift JIS)",
  gb18030: "Simplified Chinese",
  cp950: "Traditional Chinese",
  cp949: "Korean",
};

function options(names: Record<string, string>) {
  return Object.entries(names).map(([value, name]) => (
    <option key={value} value={value}>
      {name}
    </option>
  ));
}

interface ReadingProps {
  dataset: Dataset;
  file: File;
  done: (change: Change) => void;
}

function Reading({ dataset, file, done }: ReadingProps) {
  const [chosen, setChosen] = useState<Record<string, Part>>({});
  const [encoding, setEncoding] = useState("");
  const [replace, setReplace] = useState(false);
  const path = datasetPath(dataset.name);
  const column = Object.entries(chosen).map(([name, part]) => `${part}=${name}`);
  const parameters = { column, encoding, replace: String(replace) };
  const preview = useQuery({
    queryKey: [path, "preview", file.name, file.size, file.lastModified, parameters],
    queryFn: ({ signal }) => upload<Preview>(`${path}/import-previews`, file, parameters, signal),
    placeholderData: keepPreviousData,
    refetchOnWindowFocus: false,
    gcTime: 0,
  });
  const importing = useDatasetChange(async () =>
    done(await upload<Change>(`${path}/imports`, file, { ...parameters, note: file.name })),
  );

  if (!preview.data) return preview.error ? <Notice tone="bad">{preview.error.message}</Notice> : <Loading />;
  const { columns, problem, change, first_cases } = preview.data;
  const listed = columns.length ? columns : Object.entries(chosen).map(([name, part]) => ({ name, part }));
  return (
    <>
      {problem && <Notice tone="bad">{problem.replace(/, as with --.*$/, " below.")}</Notice>}
      <Section title="Columns" hint="What each is taken for">
        <div className="import-columns">
          {listed.map(({ name, part }) => (
            <label key={name} className="labelled">
              <span className="truncate">{name}</span>
              <select
                className="field"
                value={(Object.hasOwn(chosen, name) ? chosen[name] : part) ?? "metadata"}
                onChange={(event) => setChosen({ ...chosen, [name]: event.target.value as Part })}
              >
                {options(PARTS)}
              </select>
            </label>
          ))}
        </div>
        <div className="row wrap import-settings">
          <label className="row muted">
            Encoding
            <select className="field" value={encoding} onChange={(event) => setEncoding(event.target.value)}>
              {options(ENCODINGS)}
            </select>
          </label>
          <label className="row muted">
            <input type="checkbox" checked={replace} onChange={(event) => setReplace(event.target.checked)} />
            Remove the cases that the file lacks
          </label>
        </div>
      </Section>
      {change && (
        <Section title="Preview" hint="The first cases">
          <div className="card dataset-table" aria-busy={preview.isFetching}>
            <Table label="Preview" columns={CASE_COLUMNS} rows={first_cases} rowKey={({ id }) => id} />
          </div>
          {importing.error && <Notice tone="bad">{importing.error.message}</Notice>}
          <div className="row wrap">
            <button
              type="button"
              className="button primary"
              disabled={preview.isFetching || importing.isPending || !changesAnything(change)}
              onClick={importing.mutate}
            >
              {importing.isPending ? "Importing…" : "Import"}
            </button>
            <span className="muted">
              {changesAnything(change)
                ? `Version ${change.version} will have ${plural(change.cases, "case")}: ${counts(change)}.`
                : "Nothing would change."}
              {privacyNote(change)}
            </span>
          </div>
        </Section>
      )}
    </>
  );
}

export function Saved({ change }: { change: Change }) {
  return (
    <Notice tone="good">
      {outcome(change)}{" "}
      <Link from="/datasets/$name" search={{}} className="link">
        Show the cases
      </Link>
    </Notice>
  );
}

export function Import({ dataset }: { dataset: Dataset }) {
  const [picked, setPicked] = useState<{ file: File; turn: number }>();
  const [change, setChange] = useState<Change>();
  function pick(file?: File) {
    setPicked(file && { file, turn: (picked?.turn ?? 0) + 1 });
    setChange(undefined);
  }
  function done(made: Change) {
    setPicked(undefined);
    setChange(made);
  }
  return (
    <div className="scroll">
      <div className="sheet narrow">
        {change && <Saved change={change} />}
        <label className="file-drop">
          <input
            type="file"
            aria-label="File of cases"
            onChange={({ target }) => {
              pick(target.files?.[0]);
              target.value = ""; // or the same file, once mended, could not be picked again
            }}
          />
          <strong>
            {picked ? `${picked.file.name}, ${bytes(picked.file.size)}` : "Choose a file, or drop it here"}
          </strong>
          <span className="muted">
            CSV or JSON Lines, up to 256 MiB. You see how it is read before anything is stored.
          </span>
        </label>
        {picked &&
          (picked.file.size > MAX_BYTES ? (
            <Notice tone="bad">One import takes at most 256 MiB. Split the file.</Notice>
          ) : (
            <Reading key={picked.turn} dataset={dataset} file={picked.file} done={done} />
          ))}
      </div>
    </div>
  );
}
