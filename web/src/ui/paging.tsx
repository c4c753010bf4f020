import { type ReactNode, useEffect, useEffectEvent, useRef, useState } from "react";

function MoreButton({ busy, more }: { busy?: boolean; more: () => void }) {
  const button = useRef<HTMLButtonElement>(null);
  const onVisible = useEffectEvent(more);
  useEffect(() => {
    const observer = new IntersectionObserver(([entry]) => entry?.isIntersecting && onVisible());
    if (button.current) observer.observe(button.current);
    return () => observer.disconnect();
  }, []);
  return (
    <div className="toolbar">
      <button ref={button} type="button" className="button" disabled={busy} onClick={more}>
        {busy ? "Loading…" : "Show more"}
      </button>
    </div>
  );
}

interface Pages {
  hasNextPage: boolean;
  isFetchingNextPage: boolean;
  fetchNextPage: () => unknown;
}

/** Loads a list's next page when the reader reaches its end. */
export function NextPage({ query }: { query: Pages }) {
  return (
    query.hasNextPage && <MoreButton busy={query.isFetchingNextPage} more={() => query.fetchNextPage()} />
  );
}

const BATCH = 100;

interface GraduallyProps<Item> {
  items: Item[];
  /** An index that is drawn from the start. */
  reach?: number;
  children: (item: Item, index: number) => ReactNode;
}

/** Draws a long list of uneven rows a batch at a time. */
export function Gradually<Item>({ items, reach = 0, children }: GraduallyProps<Item>) {
  const [batches, setBatches] = useState(1);
  const shown = Math.max(reach, 0) + batches * BATCH;
  return (
    <>
      {items.slice(0, shown).map(children)}
      {items.length > shown && <MoreButton more={() => setBatches(batches + 1)} />}
    </>
  );
}
