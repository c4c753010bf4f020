import { useInfiniteQuery } from "@tanstack/react-query";
import { Fragment, useId, useState, useSyncExternalStore } from "react";
import type { Command } from "../../lib/commands";
import { Snippet } from "../../ui/copy";
import { TextField } from "../../ui/fields";
import { useMe } from "../people/me";
import { useCommandLine } from "../people/useCommandLine";
import { experimentsQuery, isEntry } from "./queries";
import "./experiments.css";

interface Props {
  /** Entries that have run in this place before, the likeliest first. */
  entries?: string[];
  commands: (Command & { purpose?: string })[];
}

function watchStorage(onChange: () => void) {
  addEventListener("storage", onChange);
  return () => removeEventListener("storage", onChange);
}

/** The entry that was last typed in this project, in any such field of any tab. */
function useLastEntry(project: string): [string, (entry: string) => void] {
  const key = `butfor entry ${project}`;
  function remember(entry: string) {
    localStorage.setItem(key, entry);
    dispatchEvent(new Event("storage")); // a browser tells only the other tabs
  }
  return [useSyncExternalStore(watchStorage, () => localStorage.getItem(key) ?? ""), remember];
}

/** Commands that run the reader's agent. Each appears once it is whole, so that it works as pasted. */
export function AgentCommands({ entries = [], commands }: Props) {
  const { open, project } = useMe();
  const commandLine = useCommandLine();
  const [last, remember] = useLastEntry(project.id);
  const [typed, setTyped] = useState<string>();
  const entry = (typed ?? entries.find(isEntry) ?? last).trim();
  const experiments = useInfiniteQuery({ ...experimentsQuery(undefined), refetchInterval: false }).data ?? [];
  const known = new Set([...entries, ...experiments.map(({ setup }) => setup.entry)].filter(isEntry));
  const suggestions = useId();

  function type(text: string) {
    setTyped(text);
    if (isEntry(text.trim())) remember(text.trim());
  }

  return (
    <div className="stack">
      <div className="row wrap agent-entry">
        <TextField
          label="Entry"
          placeholder="module:function"
          spellCheck={false}
          list={suggestions}
          value={entry}
          onChange={type}
        />
        <span className="faint small">
          {isEntry(entry)
            ? `Run this beside your agent's code${open ? "" : ", with your key in BUTFOR_KEY"}.`
            : "Name the function that takes a run's input, such as app:answer, to get the command."}
        </span>
        <datalist id={suggestions}>
          {[...known].map((one) => (
            <option key={one} value={one} />
          ))}
        </datalist>
      </div>
      {isEntry(entry) &&
        commands.map(({ purpose, options, ...command }) => (
          <Fragment key={command.verb}>
            {purpose && <p className="muted small">{purpose}</p>}
            <Snippet code={commandLine({ ...command, options: { entry, ...options } })} />
          </Fragment>
        ))}
    </div>
  );
}
