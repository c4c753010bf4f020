import { ChevronDown, Layers } from "lucide-react";
import { label } from "../../lib/format";
import { Menu } from "../../ui/Menu";
import { PAGE_SPLITS, splitName } from "./wording";

export function SplitPicker({ split, onChoose }: { split?: string; onChoose: (split?: string) => void }) {
  const chosen = split ? `Split by ${splitName(split)}` : "Split";
  const face = (
    <>
      <Layers className="faint" /> {chosen} <ChevronDown className="faint" />
    </>
  );
  return (
    <Menu label={chosen} className="button" face={face}>
      {[undefined, ...PAGE_SPLITS].map((one) => (
        <button
          key={one ?? ""}
          type="button"
          className="option"
          aria-pressed={one === split}
          onClick={() => onChoose(one)}
        >
          {one ? label(splitName(one)) : "Each chart’s own"}
        </button>
      ))}
    </Menu>
  );
}
