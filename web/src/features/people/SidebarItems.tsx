import * as Popover from "@radix-ui/react-popover";
import { Link } from "@tanstack/react-router";
import { Command } from "cmdk";
import { Check, ChevronsUpDown, CircleUserRound, Folder, KeyRound } from "lucide-react";
import { switchProject } from "../../api/project";
import { nameOf, useMe } from "./me";
import "./people.css";

/** Another project has the same lists and settings, but not this run, incident or drill. */
function samePlace(): string {
  const [, section = ""] = location.pathname.split("/");
  if (section === "settings" || section === "audit") return location.pathname;
  return section === "incidents" ? "/" : `/${section}`;
}

export function ProjectSwitcher() {
  const { open, project, projects } = useMe();
  if (open) return null;
  return (
    <Popover.Root>
      <Popover.Trigger
        className="nav-item project-switcher"
        title={project.name}
        aria-label={`Project: ${project.name}`}
      >
        <Folder />
        <span className="nav-name truncate">{project.name}</span>
        <ChevronsUpDown className="nav-name push" />
      </Popover.Trigger>
      <Popover.Portal>
        <Popover.Content className="floating project-list" align="start" sideOffset={4}>
          <Command label="Switch project" defaultValue={project.id} vimBindings={false} loop>
            <Command.Input className="field" placeholder="Find a project" />
            <Command.List>
              <Command.Empty className="option faint">No such project</Command.Empty>
              {projects.map(({ id, name }) => (
                <Command.Item
                  key={id}
                  value={id}
                  keywords={[name]}
                  className="option"
                  onSelect={() => switchProject(id, samePlace())}
                >
                  <span className="truncate grow">{name}</span>
                  {id === project.id && <Check />}
                </Command.Item>
              ))}
            </Command.List>
          </Command>
        </Popover.Content>
      </Popover.Portal>
    </Popover.Root>
  );
}

export function AccountLink() {
  const me = useMe();
  if (me.open) return null;
  return (
    <Link to="/account" className="nav-item" title={nameOf(me)} aria-label={`Account: ${nameOf(me)}`}>
      {me.person ? <CircleUserRound /> : <KeyRound />}
      <span className="nav-name truncate">{nameOf(me)}</span>
    </Link>
  );
}
