import * as Dialog from "@radix-ui/react-dialog";
import { useInfiniteQuery } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { Command } from "cmdk";
import { Search, SunMoon } from "lucide-react";
import { useState } from "react";
import { queries } from "../api/queries";
import { searchText } from "../features/search/pasted";
import { runLink, useSubmitSearch } from "../features/search/useSubmitSearch";
import { moment } from "../lib/format";
import { useDebounced } from "../lib/hooks";
import { toggleTheme } from "../lib/theme";
import { Overlay } from "../ui/Modal";
import { StatusIcon } from "../ui/marks";
import { useNavigation } from "./navigation";

const RUNS_SHOWN = 6;

export function Palette({ close }: { close: () => void }) {
  const navigate = useNavigate();
  const submitSearch = useSubmitSearch();
  const [typed, setTyped] = useState("");
  const q = useDebounced(searchText(typed), 200);
  const runs = useInfiniteQuery({ ...queries.search(q), enabled: q !== "" }).data ?? [];

  const sought = typed.trim().toLowerCase();
  const pages = useNavigation()
    .flatMap(({ places }) => places)
    .flatMap(({ name: place, Icon, pages }) =>
      pages.map(({ to, name }) => ({ name, place, Icon, run: () => navigate({ to }) })),
    );
  const isNamed = ({ name }: { name: string }) => Number(name.toLowerCase().startsWith(sought));
  const commands = [...pages, { name: "Switch theme", place: "", Icon: SunMoon, run: toggleTheme }]
    .filter(({ name, place }) => `${place} ${name}`.toLowerCase().includes(sought))
    .sort((one, other) => isNamed(other) - isNamed(one));

  const closing = (action: () => unknown) => () => {
    close();
    action();
  };

  return (
    <Overlay width={620} className="palette" close={close}>
      <Dialog.Title className="visually-hidden">Go to</Dialog.Title>
      <Command label="Go to a run or a page" shouldFilter={false} vimBindings={false} loop>
        <Command.Input value={typed} onValueChange={setTyped} placeholder="An id, some words, or a page" />
        <Command.List label="Pages and runs">
          {commands.map(({ name, place, Icon, run }) => (
            <Command.Item key={place + name} value={place + name} className="option" onSelect={closing(run)}>
              <Icon /> {name} {place !== name && <span className="faint push">{place}</span>}
            </Command.Item>
          ))}
          {typed.trim() && (
            <Command.Item value="search" className="option" onSelect={closing(() => submitSearch(typed))}>
              <Search /> <span className="truncate">Search for “{typed.trim()}”</span>
            </Command.Item>
          )}
          {runs.slice(0, RUNS_SHOWN).map((run) => (
            <Command.Item
              key={run.trace_id}
              value={run.trace_id}
              className="option"
              onSelect={closing(() => navigate(runLink(run.trace_id, q)))}
            >
              <StatusIcon status={run.status} />
              <span className="truncate">
                {run.workflow} <span className="muted">{run.input_preview}</span>
              </span>
              <span className="faint push nowrap">{moment(run.started_at)}</span>
            </Command.Item>
          ))}
        </Command.List>
      </Command>
      <footer className="palette-keys">
        <span>
          <kbd>/</kbd> search
        </span>
        <span>
          <kbd>j</kbd> <kbd>k</kbd> next, previous
        </span>
        <span>
          <kbd>1</kbd>–<kbd>5</kbd> a run's tabs
        </span>
        <span>
          <kbd>Esc</kbd> close
        </span>
      </footer>
    </Overlay>
  );
}
