import * as Dialog from "@radix-ui/react-dialog";
import type { FormEvent, ReactNode } from "react";
import { Notice } from "../../ui/marks";
import "./editor.css";

interface Props {
  title: string;
  /** What the button says. */
  verb: string;
  isReady: boolean;
  error?: Error | null;
  submit: () => void;
  close: () => void;
  children: ReactNode;
}

/** Escape closes a field's suggestions first. */
function stayForOpenList(event: KeyboardEvent) {
  if ((event.target as Element).ariaExpanded === "true") event.preventDefault();
}

export function Modal({ title, verb, isReady, error, submit, close, children }: Props) {
  function onSubmit(event: FormEvent) {
    event.preventDefault();
    event.stopPropagation();
    if (isReady) submit();
  }
  return (
    <Dialog.Root open onOpenChange={close}>
      <Dialog.Portal>
        <Dialog.Overlay className="palette-overlay" />
        <Dialog.Content
          className="prompt-modal floating"
          aria-describedby={undefined}
          onEscapeKeyDown={stayForOpenList}
        >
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
        </Dialog.Content>
      </Dialog.Portal>
    </Dialog.Root>
  );
}
