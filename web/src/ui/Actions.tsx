import { Ellipsis } from "lucide-react";
import { Menu, MenuItem } from "./Menu";

/** The menu of a row. An action that is false is not offered. */
export function Actions({ of, actions }: { of: string; actions: Record<string, (() => void) | false> }) {
  return (
    <Menu label={`Actions for ${of}`} face={<Ellipsis />}>
      {Object.entries(actions).map(
        ([name, act]) =>
          act && (
            <MenuItem key={name} onChoose={act}>
              {name}
            </MenuItem>
          ),
      )}
    </Menu>
  );
}
