import { type Command, commandLine } from "../../lib/commands";
import { useMe } from "./me";

/** Writes a command so that it reaches this server and project from any terminal. */
export function useCommandLine(): (command: Command) => string {
  const { open, project } = useMe();
  const here = { url: location.origin, project: open ? undefined : project.id };
  return (command) => commandLine({ ...command, options: { ...command.options, ...here } });
}
