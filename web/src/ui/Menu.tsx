import * as Popover from "@radix-ui/react-popover";
import type { KeyboardEvent, MouseEvent, ReactNode } from "react";
import { useState } from "react";
import "./menu.css";

interface Props {
  label: string;
  /** What its button shows, and how that looks. */
  face: ReactNode;
  className?: string;
  /** Choosing one of the class `option` closes the menu. */
  children: ReactNode;
}

function moveAmongOptions(event: KeyboardEvent<HTMLElement>) {
  if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
  const options = [...event.currentTarget.querySelectorAll<HTMLElement>(".option:not(:disabled)")];
  const current = options.indexOf(document.activeElement as HTMLElement);
  options.at((event.key === "ArrowDown" ? current + 1 : Math.max(current, 0) - 1) % options.length)?.focus();
  event.preventDefault();
}

export function Menu({ label, face, className = "icon-button", children }: Props) {
  const [open, setOpen] = useState(false);
  const closeOnChoice = ({ target }: MouseEvent) => (target as Element).closest(".option") && setOpen(false);
  return (
    <Popover.Root open={open} onOpenChange={setOpen}>
      <Popover.Trigger className={className} aria-label={label} title={label}>
        {face}
      </Popover.Trigger>
      <Popover.Content
        className="floating menu"
        aria-label={label}
        align="end"
        sideOffset={4}
        collisionPadding={8}
        onClick={closeOnChoice}
        onKeyDown={moveAmongOptions}
      >
        {children}
      </Popover.Content>
    </Popover.Root>
  );
}

export function MenuItem({ onChoose, children }: { onChoose: () => void; children: ReactNode }) {
  return (
    <button type="button" className="option" onClick={onChoose}>
      {children}
    </button>
  );
}
