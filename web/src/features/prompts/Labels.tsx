import { useInfiniteQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Undo2, X } from "lucide-react";
import { useState } from "react";
import { ask } from "../../api/client";
import { Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { NextPage } from "../../ui/paging";
import { Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { knownActor } from "../people/actors";
import { RollBack } from "./moves";
import { LabelBadge, useMayChange, VersionLink } from "./parts";
import { type Label, type Move, type Prompt, promptPath, promptQueries, usePromptChange } from "./queries";

function Moved({ action, from_version: from, to_version: to }: Move) {
  if (to === null) return `Removed from v${from}`;
  if (from === null) return `Set to v${to}`;
  return (
    <Link
      from="/prompts/$name"
      search={{ view: "compare", from: String(from), version: String(to) }}
      className="link"
    >
      {action === "rollback" ? "Rolled back" : "Moved"} from v{from} to v{to}
    </Link>
  );
}

const HISTORY: Column<Move & { place: number }>[] = [
  { name: "When", width: 150, cell: ({ moved_at }) => <Time at={moved_at} /> },
  { name: "Label", width: 130, cell: ({ label }) => <LabelBadge label={label} /> },
  { name: "Change", width: 210, cell: (move) => <Moved {...move} /> },
  { name: "Who", width: "18%", cell: ({ actor_name }) => knownActor(actor_name) },
  { name: "Note", wraps: true, cell: ({ note }) => <span className="muted">{note}</span> },
];

export function Labels({ prompt }: { prompt: Prompt }) {
  const { name, labels } = prompt;
  const moves = useInfiniteQuery(promptQueries.moves(name));
  const mayChange = useMayChange(prompt);
  const [rollingBack, setRollingBack] = useState<string>();
  const rolledBack = labels.find(({ label }) => label === rollingBack);
  const removal = usePromptChange(({ label, version }: Label) =>
    ask("DELETE", `${promptPath(name, "labels", label)}?expected_version=${version}`),
  );
  const remove = (one: Label) =>
    confirm(`Remove ${one.label}? Applications can then no longer fetch ${name} by it.`) &&
    removal.mutate(one);
  return (
    <div className="scroll">
      <div className="sheet">
        <Section title="Labels" hint="Applications fetch by label, so moving one changes what they get">
          {removal.error && <Notice tone="bad">{removal.error.message}</Notice>}
          <ul className="card">
            {labels.map((one) => (
              <li key={one.label} className="card-row row prompt-label">
                <LabelBadge label={one.label} />
                <VersionLink name={name} version={one.version} />
                <span className="faint small truncate grow">
                  since <Time at={one.moved_at} /> {knownActor(one.actor_name) && `· ${one.actor_name}`}
                </span>
                {mayChange && one.rollback_version !== null && (
                  <button type="button" className="button" onClick={() => setRollingBack(one.label)}>
                    <Undo2 /> Roll back to v{one.rollback_version}
                  </button>
                )}
                {mayChange && (
                  <button
                    type="button"
                    className="icon-button"
                    title="Remove the label"
                    aria-label={`Remove ${one.label}`}
                    onClick={() => remove(one)}
                  >
                    <X />
                  </button>
                )}
              </li>
            ))}
            {!labels.length && (
              <li className="card-row muted">
                None yet. Promote a version to production, which applications fetch unless they name another
                label.
              </li>
            )}
          </ul>
        </Section>
        <Loaded query={moves}>
          {(items) =>
            items.length > 0 && (
              <Section title="History">
                <div className="card prompt-table">
                  <Table
                    label="History"
                    columns={HISTORY}
                    rows={items.map((move, place) => ({ ...move, place }))}
                    rowKey={({ place }) => String(place)}
                  />
                  <NextPage query={moves} />
                </div>
              </Section>
            )
          }
        </Loaded>
      </div>
      {rolledBack && <RollBack name={name} of={rolledBack} close={() => setRollingBack(undefined)} />}
    </div>
  );
}
