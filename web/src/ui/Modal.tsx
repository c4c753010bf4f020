import * as Dialog from "@radix-ui/react-dialog";
import { clsx } from "clsx";
import { type FormEvent, type ReactNode, useState } from "react";
import { Notice } from "./marks";
import "./modal.css";

/** Escape closes a field's suggestions first. */
function stayForOpenList(event: KeyboardEvent) {
  if ((event.target as Element).matches("form [aria-expanded=true][role=combobox]")) event.preventDefault();
}

/** A menu's item is gone by the time that the dialog closes, so the menu's button stands for it. */
function findOpener(): HTMLElement | null {
  const menu = document.activeElement?.closest(".menu");
  return (
    menu ? document.querySelector(`[aria-controls="${menu.id}"]`) : document.activeElement
  ) as HTMLElement;
}

interface OverlayProps {
  width: number;
  className?: string;
  close: () => void;
  children: ReactNode;
}

/** Holds the focus while it is open, and then gives it back unless the page has taken it. */
export function Overlay({ width, className, close, children }: OverlayProps) {
  const [opener] = useState(findOpener);
  return (
    <Dialog.Root open onOpenChange={close}>
      <Dialog.Portal>
        <Dialog.Overlay className="backdrop" />
        <Dialog.Content
          className={clsx("floating modal", className)}
          style={{ width }}
          aria-describedby={undefined}
          onEscapeKeyDown={stayForOpenList}
          onCloseAutoFocus={() => document.activeElement === document.body && opener?.focus()}
        >
          {children}
        </Dialog.Content>
      </Dialog.Portal>
    </Dialog.Root>
  );
}

interface Props {
  title: string;
  /** What the button says. */
  verb: string;
  width?: number;
  isReady: boolean;
  error?: Error | null;
  submit: () => void;
  close: () => void;
  children: ReactNode;
}

/** A form in a dialog. */
export function Modal({ title, verb, width = 720, isReady, error, submit, close, children }: Props) {
  function onSubmit(event: FormEvent) {
    event.preventDefault();
    event.stopPropagation();
    if (isReady) submit();
  }
  return (
    <Overlay width={width} close={close}>
      <form onSubmit={onSubmit}>
        <Dialog.Title className="truncate">{title}</Dialog.Title>
        <div className="stack scroll">{children}</div>
        {error && <Notice tone="bad">{error.message}</Notice>}
        <footer className="row">
          <Dialog.Close className="button push">Cancel</Dialog.Close>
          <button type="submit" className="button primary" disabled={!isReady}>
            {verb}
          </button>
        </footer>
      </form>
    </Overlay>
  );
}
