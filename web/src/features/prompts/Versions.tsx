import { type UseQueryResult, useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { Link, useNavigate } from "@tanstack/react-router";
import { Play, Tag, Trash2, Undo2 } from "lucide-react";
import { useState } from "react";
import { ask } from "../../api/client";
import { cost, count, duration } from "../../lib/format";
import { asText } from "../../lib/json";
import { Snippet } from "../../ui/copy";
import { Fact, Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { NextPage } from "../../ui/paging";
import { Loaded } from "../../ui/states";
import { Time } from "../../ui/Time";
import { GateCommand } from "../experiments/GateCommand";
import { knownActor } from "../people/actors";
import { useMay } from "../people/me";
import { Warnings } from "./checks";
import { Promote, RollBack } from "./moves";
import { Preview } from "./Preview";
import { LabelBadge, PRODUCTION, RunsLink, useMayChange, usePeriod } from "./parts";
import { type Prompt, promptPath, promptQueries, usePromptChange, type Version } from "./queries";
import { TemplateMessages } from "./TemplateMessages";
import { Tools } from "./Tools";
import { Scored } from "./Usage";

const SCORES_SHOWN = 3;

function snippet({ name, version, labels, variables, placeholders, model }: Version): string {
  const chosen = labels[0] ? `, label="${labels[0]}"` : `, version=${version}`;
  const values = [...variables.map((one) => `"${one}": "…"`), ...placeholders.map((one) => `"${one}": []`)];
  return [
    "import butfor",
    "import openai",
    "",
    `prompt = butfor.prompt("${name}"${labels.includes(PRODUCTION) ? "" : chosen})`,
    `request = prompt.render(${values.length ? `{${values.join(", ")}}` : ""})`,
    `openai.chat.completions.create(**request.openai(${model ? "" : 'model="gpt-5-mini"'}))`,
  ].join("\n");
}

function Figures({ name, version }: Version) {
  const period = usePeriod();
  const { data: usage, error } = useQuery(promptQueries.usage(name, period));
  const own = usage?.versions.find((one) => one.version === String(version));
  if (!own) {
    const why = usage ? "No run has used this version." : (error?.message ?? "Counting its runs…");
    return <p className="faint prompt-figures">{why}</p>;
  }
  const inUsage = (text: string) => (
    <Link from="/prompts/$name" search={{ ...period, view: "usage" }} className="link">
      {text}
    </Link>
  );
  return (
    <dl className="figures prompt-figures">
      <Fact name="Runs">
        <RunsLink filter={own.filter}>{count(own.runs)}</RunsLink>
      </Fact>
      <Fact name="Failed">
        <RunsLink filter={own.failed.filter}>{count(own.failed.runs)}</RunsLink>
      </Fact>
      <Fact name="Cost of its calls">{cost(own.calls.cost)}</Fact>
      <Fact name="Median call">{duration(own.calls.median_ms)}</Fact>
      <Fact name="Incidents">{inUsage(count(own.incidents.length))}</Fact>
      {own.scores.slice(0, SCORES_SHOWN).map((score) => (
        <Fact key={score.evaluator} name={score.evaluator}>
          <Scored {...score} />
        </Fact>
      ))}
      {own.scores.length > SCORES_SHOWN && (
        <Fact name="Other scores">{inUsage(count(own.scores.length - SCORES_SHOWN))}</Fact>
      )}
    </dl>
  );
}

function Shown({ prompt, version: shown }: { prompt: Prompt; version: Version }) {
  const { name, version, text, messages, model, parameters, tools } = shown;
  const navigate = useNavigate();
  const [isPromoting, setPromoting] = useState(false);
  const [isRollingBack, setRollingBack] = useState(false);
  const production = prompt.labels.find((one) => one.label === PRODUCTION && one.version === version);
  const isCandidate = !prompt.labels.some((one) => one.label === PRODUCTION && one.version >= version);
  const mayChange = useMayChange(prompt);
  const mayTry = useMay("judge", "evidence", "content");
  const removal = usePromptChange(async () => {
    await ask("DELETE", promptPath(name, "versions", version));
    await navigate({ to: "/prompts/$name", params: { name } });
  });
  return (
    <div className="sheet narrow">
      <header className="stack">
        <div className="row wrap">
          <h2 className="prompt-title">Version {version}</h2>
          {shown.labels.map((label) => (
            <LabelBadge key={label} label={label} />
          ))}
          <span className="grow" />
          {useMay("content", "judge") && (
            <Link to="/playground" search={{ prompt: name, version: String(version) }} className="button">
              <Play /> Open in playground
            </Link>
          )}
          {mayChange && production?.rollback_version && (
            <button type="button" className="button" onClick={() => setRollingBack(true)}>
              <Undo2 /> Roll back to v{production.rollback_version}
            </button>
          )}
          {mayChange && (
            <button
              type="button"
              className={production ? "button" : "button primary"}
              onClick={() => setPromoting(true)}
            >
              <Tag /> Promote
            </button>
          )}
          {mayChange && !shown.labels.length && prompt.versions > 1 && (
            <button
              type="button"
              className="icon-button"
              title="Delete the version"
              aria-label="Delete the version"
              onClick={() =>
                confirm(`Delete version ${version} of ${name} for good?`) && removal.mutate(null)
              }
            >
              <Trash2 />
            </button>
          )}
        </div>
        {shown.note && <p className="prose">{shown.note}</p>}
        <dl className="facts">
          <Fact name="Saved">
            <Time at={shown.created_at} />
          </Fact>
          <Fact name="By">{knownActor(shown.actor_name)}</Fact>
          <Fact name="Digest">
            <code title={shown.digest}>{shown.digest.slice(0, 12)}</code>
          </Fact>
          <Fact name="Model">{model}</Fact>
          {Object.entries(parameters).map(([key, value]) => (
            <Fact key={key} name={key}>
              {asText(value)}
            </Fact>
          ))}
        </dl>
        {removal.error && <Notice tone="bad">{removal.error.message}</Notice>}
        {shown.masked && (
          <Notice tone="warn">An erasure took a person’s identifier out of this version.</Notice>
        )}
      </header>
      <Figures {...shown} />
      {isCandidate && mayTry && (
        <Section title="Before you promote it" hint="Run your agent over a dataset with this version">
          <GateCommand prompt={`${name}@${version}`} />
        </Section>
      )}
      <Section title="Template">
        <TemplateMessages messages={messages ?? [{ content: text ?? "" }]} />
        <Warnings warnings={shown.warnings} />
      </Section>
      <Tools tools={tools} />
      <Preview content={{ text, messages, model, parameters, tools }} names={shown} />
      <Section title="In your application">
        <Snippet code={snippet(shown)} />
      </Section>
      {isRollingBack && production && (
        <RollBack name={name} of={production} close={() => setRollingBack(false)} />
      )}
      {isPromoting && <Promote prompt={prompt} version={version} close={() => setPromoting(false)} />}
    </div>
  );
}

export function Versions({ prompt, shown }: { prompt: Prompt; shown: UseQueryResult<Version> }) {
  const versions = useInfiniteQuery(promptQueries.versions(prompt.name));
  return (
    <div className="split prompt-split">
      <nav className="scroll prompt-versions" aria-label="Versions">
        <Loaded query={versions}>
          {(items) =>
            items.map(({ version, labels, note, created_at, actor_name }) => (
              <Link
                key={version}
                from="/prompts/$name"
                search={(search) => ({ ...search, version: String(version) })}
                data-shown={version === shown.data?.version}
                data-stop
              >
                <span className="row wrap">
                  <strong>v{version}</strong>
                  {labels.map((label) => (
                    <LabelBadge key={label} label={label} />
                  ))}
                </span>
                {note && <span className="muted truncate">{note}</span>}
                <span className="faint small truncate">
                  <Time at={created_at} /> {knownActor(actor_name) && `· ${actor_name}`}
                </span>
              </Link>
            ))
          }
        </Loaded>
        <NextPage query={versions} />
      </nav>
      <div className="scroll">
        <Loaded query={shown}>{(one) => <Shown key={one.version} prompt={prompt} version={one} />}</Loaded>
      </div>
    </div>
  );
}
