import { useQuery } from "@tanstack/react-query";
import { getRouteApi, Link } from "@tanstack/react-router";
import { Download } from "lucide-react";
import { items, resource } from "../../api/queries";
import type { Reply } from "../../api/types";
import { queryString } from "../../lib/url";
import { DownloadLink } from "../../ui/DownloadLink";
import { PageHeader, Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { Empty, Loaded } from "../../ui/states";
import { Time } from "../../ui/Time";
import { RangePicker } from "../filter/RangePicker";
import { Figures } from "../guardrails/figures";
import { GuardrailTable } from "../guardrails/GuardrailTable";
import { useMay } from "../people/me";
import { Claims, Totals } from "./Claims";
import { Evaluations, Gaps, Incidents, Ledger, Writes } from "./Evidence";
import { type Agent, caseQuery, type Question, type SafetyCase } from "./queries";
import "./safety.css";

const route = getRouteApi("/safety-case");

const TITLE = "Safety case";

function Report({ report }: { report: SafetyCase }) {
  const { agent, release, since, until, tenant, guardrails, drift } = report;
  const ofOthers = report.gaps.find(({ code }) => code === "other_agents");
  return (
    <div className="sheet">
      <div className="stack">
        <p className="safety-summary">
          {report.summary}{" "}
          {!report.is_current && (
            <span className="warn small">The newest evidence may not be counted yet.</span>
          )}
        </p>
        <p className="muted prose">
          Runs of {agent} in {release ? `release ${release}` : "every release"}
          {tenant && `, for the tenant ${tenant}`}, that began {since ? "between " : "before "}
          {since && (
            <>
              <Time at={since} /> and{" "}
            </>
          )}
          <Time at={until} />. A write is a call that changes something outside the agent. Every figure opens
          its runs.
        </p>
        <Totals totals={report.totals} />
        {ofOthers && (
          <Notice tone="warn">
            {ofOthers.message}
            <Figures items={ofOthers.figures} inline />
          </Notice>
        )}
      </div>
      <Claims claims={report.claims} />
      <Writes writes={report.writes} />
      {guardrails.length > 0 && (
        <Section title="Guardrails" hint="All that ran in these runs, also within other agents">
          <GuardrailTable rows={guardrails} />
        </Section>
      )}
      <Evaluations evaluations={report.evaluations} experiments={report.experiments} />
      <Incidents incidents={report.incidents} />
      {drift.length > 0 && (
        <Section title="Drift from the manifest">
          <ul className="card">
            {drift.map((figure) => (
              <li key={figure.filter} className="card-row">
                <Figures items={[figure]} inline />
              </li>
            ))}
          </ul>
        </Section>
      )}
      <Gaps gaps={report.gaps} />
      <Ledger ledger={report.ledger} />
      <Section title="What this does not prove">
        <ul className="safety-limits muted">
          {report.limits.map((limit) => (
            <li key={limit}>{limit}</li>
          ))}
        </ul>
      </Section>
    </div>
  );
}

function Downloads({ report: { agent, release, since, until } }: { report: SafetyCase }) {
  return (["html", "json"] as const).map((format) => (
    <DownloadLink
      key={format}
      path={`/safety-case/export${queryString({ agent, release, since, until, format })}`}
    >
      <Download /> {format.toUpperCase()}
    </DownloadLink>
  ));
}

function options(known: string[], chosen: string | undefined) {
  return [...new Set([...known, chosen ?? ""])].filter(Boolean).map((name) => (
    <option key={name} value={name}>
      {name}
    </option>
  ));
}

function Case({ question, agents }: { question: Question; agents: Agent[] }) {
  const navigate = route.useNavigate();
  const report = useQuery(caseQuery(question));
  const mayExport = useMay("export");
  const ask = (change: Partial<Question>) => navigate({ search: { ...question, ...change } });
  const releases = agents.find(({ name }) => name === question.agent)?.releases ?? [];
  return (
    <>
      <PageHeader title={TITLE}>
        <select
          className="field safety-choice"
          aria-label="Agent"
          value={question.agent}
          onChange={({ target }) => ask({ agent: target.value, release: undefined })}
        >
          {options(
            agents.map(({ name }) => name),
            question.agent,
          )}
        </select>
        <select
          className="field safety-choice"
          aria-label="Release"
          value={question.release ?? ""}
          onChange={({ target }) => ask({ release: target.value || undefined })}
        >
          <option value="">Every release</option>
          {options(
            releases.map(({ release }) => release),
            question.release,
          )}
        </select>
        <RangePicker time={question} onChoose={ask} />
        <span className="push" />
        {mayExport && report.data && !report.isPlaceholderData && <Downloads report={report.data} />}
      </PageHeader>
      <div className="scroll" aria-busy={report.isPlaceholderData}>
        <Loaded query={report}>{(loaded) => <Report report={loaded} />}</Loaded>
      </div>
    </>
  );
}

export function SafetyCasePage() {
  const search = route.useSearch();
  const list = useQuery(resource<Reply<"/agents">>("/agents"));
  const agents = list.data?.items ?? [];
  const writers = useQuery({
    ...items<string>("/filter/values", { field: "write.agent" }),
    enabled: !search.agent,
  });
  const agent = search.agent ?? (writers.isPending ? undefined : (writers.data?.[0] ?? agents[0]?.name));
  if (agent) return <Case question={{ ...search, agent }} agents={agents} />;
  return (
    <>
      <PageHeader title={TITLE} />
      <Loaded<unknown> query={writers.isPending ? writers : list}>
        {() => (
          <Empty title="No agent has run yet">
            <p>
              A safety case says which of an agent's writes passed a guardrail and which did not, with the
              runs that show it.
            </p>
            <Link to="/runs" className="button primary">
              Send a first trace
            </Link>
          </Empty>
        )}
      </Loaded>
    </>
  );
}
