import { useQuery } from "@tanstack/react-query";
import { getRouteApi, Link } from "@tanstack/react-router";
import { Plus } from "lucide-react";
import { useState } from "react";
import { AreaPage } from "../../app/AreaPage";
import { Section } from "../../ui/layout";
import { Badge } from "../../ui/marks";
import { Empty, Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { useMay } from "../people/me";
import { EvaluatorForm } from "./EvaluatorForm";
import { EvaluatorView, typeTitle } from "./EvaluatorView";
import { type Evaluator, type EvaluatorType, scoreQueries } from "./queries";

const route = getRouteApi("/evaluation/evaluators");

function NewButton() {
  return (
    useMay("configure", "content") && (
      <Link to="/evaluation/evaluators" search={{ view: "edit" }} className="button primary">
        <Plus /> New evaluator
      </Link>
    )
  );
}

function List({ all, types }: { all: Evaluator[]; types: EvaluatorType[] }) {
  const [withArchived, setWithArchived] = useState(false);
  const columns: Column<Evaluator>[] = [
    {
      name: "Name",
      width: "24%",
      cell: ({ name, archived }) => (
        <>
          <span className="truncate">{name}</span> {archived && <Badge>Archived</Badge>}
        </>
      ),
    },
    { name: "Type", width: "20%", cell: ({ type }) => typeTitle(type, types) },
    {
      name: "Description",
      cell: ({ description, type }) => (
        <span className="muted">{description || types.find((one) => one.type === type)?.summary}</span>
      ),
    },
    { name: "Version", width: 70, numeric: true, cell: ({ version }) => version },
    { name: "Saved", width: 146, cell: ({ created_at }) => <Time at={created_at} /> },
  ];
  if (!all.length)
    return (
      <Empty title="No evaluators yet">
        <p>
          Start with a check, such as the tools that an agent may call. It needs no model and costs nothing.
        </p>
        <NewButton />
      </Empty>
    );
  return (
    <div className="stack">
      <div className="row wrap">
        <NewButton />
        {all.some(({ archived }) => archived) && (
          <label className="row push muted">
            <input type="checkbox" checked={withArchived} onChange={() => setWithArchived(!withArchived)} />
            Show archived
          </label>
        )}
      </div>
      <div className="card scores-table">
        <Table
          label="Evaluators"
          columns={columns}
          rows={all.filter(({ archived }) => withArchived || !archived)}
          rowKey={({ name }) => name}
          link={({ name }) => ({ to: "/evaluation/evaluators", search: { name } })}
        />
      </div>
    </div>
  );
}

function One({ name, types }: { name: string; types: EvaluatorType[] }) {
  const { version, view } = route.useSearch();
  return (
    <Loaded query={useQuery(scoreQueries.versions(name))}>
      {(versions) => {
        const chosen = versions.find((one) => !version || String(one.version) === version);
        if (!chosen) return <Empty title={`“${name}” has no version ${version}`} />;
        if (view !== "edit" || !chosen.spec) return <EvaluatorView {...{ chosen, versions, types }} />;
        return (
          <Section title={`Edit ${name}`} hint={`From version ${chosen.version}`}>
            <EvaluatorForm types={types} from={chosen} />
          </Section>
        );
      }}
    </Loaded>
  );
}

function Evaluators({ types }: { types: EvaluatorType[] }) {
  const { name, view, type } = route.useSearch();
  const all = useQuery(scoreQueries.evaluators(true));
  if (name) return <One key={name} name={name} types={types} />;
  if (view !== "edit") return <Loaded query={all}>{(found) => <List all={found} types={types} />}</Loaded>;
  return (
    <Section title="New evaluator">
      <EvaluatorForm types={types} asJudge={type === "judge"} />
    </Section>
  );
}

export function EvaluatorsPage() {
  const { name, view } = route.useSearch();
  return (
    <AreaPage area="Evaluation" wide={!name && !view}>
      <Loaded query={useQuery(scoreQueries.types())}>{(types) => <Evaluators types={types} />}</Loaded>
    </AreaPage>
  );
}
