import { Link } from "@tanstack/react-router";
import { clsx } from "clsx";
import { ChevronRight } from "lucide-react";
import { createContext, type ReactNode, use, useId } from "react";
import { useTitle } from "../lib/hooks";

type Page = { to: string; name: string };
type Place = { place: string; page: Page; tabs: Page[] };

/** The sidebar's item and the tab to which the address belongs. */
export const Whereabouts = createContext<Place | undefined>(undefined);

function PlaceTabs({ place, page, tabs }: Place) {
  const isNamedByATab = tabs.some(({ name }) => name === place);
  useTitle(isNamedByATab && page.name === place ? place : `${page.name} · ${place}`);
  return (
    <>
      <h1 className={clsx(isNamedByATab && "visually-hidden")}>{isNamedByATab ? page.name : place}</h1>
      <nav className={clsx("tabs place-tabs", isNamedByATab && "as-title")} aria-label={`Pages of ${place}`}>
        {tabs.map(({ to, name }) => (
          <Link
            key={to}
            to={to}
            activeOptions={{ exact: true, includeSearch: false }}
            aria-current={to === page.to ? "page" : undefined}
          >
            {name}
          </Link>
        ))}
      </nav>
    </>
  );
}

function Title({ title, above }: { title: string; above?: Page }) {
  useTitle(title);
  return (
    <>
      {above && (
        <>
          <Link to={above.to} className="crumb" activeOptions={{ exact: true }}>
            {above.name}
          </Link>
          <ChevronRight className="faint" />
        </>
      )}
      <h1 className="truncate">{title}</h1>
    </>
  );
}

/** A page that the navigation knows by this title shows its place's tabs. Any other shows the way back to one. */
export function PageHeader({ title, children }: { title: string; children?: ReactNode }) {
  const here = use(Whereabouts);
  const isListed = here && [here.place, here.page.name].includes(title);
  return (
    <header className="page-header">
      {isListed && (here.tabs.length > 1 || here.place !== here.page.name) ? (
        <PlaceTabs {...here} />
      ) : (
        <Title title={title} above={isListed ? undefined : here?.page} />
      )}
      {children}
    </header>
  );
}

export function Section({ title, hint, children }: { title: string; hint?: ReactNode; children: ReactNode }) {
  const id = useId();
  return (
    <section className="stack" aria-labelledby={id}>
      <header className="row wrap">
        <h2 id={id}>{title}</h2>
        {hint && <span className="faint small">{hint}</span>}
      </header>
      {children}
    </section>
  );
}

/** A named value in a `<dl class="facts">` or `<dl class="figures">`. An absent one is left out. */
export function Fact({ name, children }: { name: string; children: ReactNode }) {
  if (children == null || children === false || children === "") return null;
  return (
    <div>
      <dt>{name}</dt>
      <dd>
        {typeof children === "string" ? (
          <span className="truncate" title={children}>
            {children}
          </span>
        ) : (
          children
        )}
      </dd>
    </div>
  );
}
