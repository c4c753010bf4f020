import { getRouteApi, Link } from "@tanstack/react-router";
import { Download } from "lucide-react";
import { type Selection, toParameters } from "../../api/queries";
import { useRowKeys } from "../../lib/keys";
import { queryString } from "../../lib/url";
import { DownloadLink } from "../../ui/DownloadLink";
import { PageHeader } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { FilterBar, filterMistake } from "../filter/FilterBar";
import { Radius } from "./Radius";
import { SourceForm } from "./SourceForm";
import type { Source } from "./source";
import { useRadius } from "./useRadius";
import "./blast.css";

const route = getRouteApi("/blast-radius");

function Exports({ question }: { question: Source & Selection }) {
  return (
    <div className="row push">
      {["csv", "json"].map((format) => (
        <DownloadLink
          key={format}
          path={`/blast-radius/export${queryString({ ...toParameters(question), format })}`}
        >
          <Download /> Export {format.toUpperCase()}
        </DownloadLink>
      ))}
    </div>
  );
}

function Answer({ question, view }: { question: Source & Selection; view?: string }) {
  const navigate = route.useNavigate();
  const query = useRadius(question);
  return (
    <>
      <FilterBar
        selection={question}
        error={query.error}
        onChange={(change) => navigate({ search: { ...question, view, ...change } })}
      />
      {!filterMistake(query.error) && (
        <div className="scroll">
          <Loaded query={query}>
            {(radius) => (
              <Radius
                {...query}
                radius={radius}
                view={view}
                onView={(view) => navigate({ search: { ...question, view }, replace: true })}
              />
            )}
          </Loaded>
        </div>
      )}
    </>
  );
}

export function BlastRadiusPage() {
  const { view, ...question } = route.useSearch();
  const navigate = route.useNavigate();
  const { kind, name, version, tenant, value, ...selection } = question;
  const source = { kind, name, version, tenant, value };
  const isAsked = Boolean(kind && name);
  useRowKeys();
  return (
    <>
      <PageHeader title="Blast radius">{isAsked && <Exports question={question} />}</PageHeader>
      <SourceForm
        key={queryString(source)}
        source={source}
        onAsk={(asked) => navigate({ search: { ...asked, ...selection } })}
      />
      {isAsked ? (
        <Answer question={question} view={view} />
      ) : (
        <Empty title="What else did it touch?">
          <p>
            Name a memory revision, a document, a version of a prompt or a policy, or a release. Butfor lists
            every run that used it and every write that followed, to export and repair.
          </p>
          <p>
            Or start from an{" "}
            <Link to="/" className="link">
              incident
            </Link>
            : a run's explanation links here from its cause.
          </p>
        </Empty>
      )}
    </>
  );
}
