import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Moon, Plug, Search, Sun } from "lucide-react";
import { queries } from "../api/queries";
import { FiringCount } from "../features/alerts/marks";
import { useMay } from "../features/people/me";
import { AccountLink, ProjectSwitcher } from "../features/people/SidebarItems";
import { StatusAlarm } from "../features/status/StatusAlarm";
import { toggleTheme, useTheme } from "../lib/theme";
import { useNavigation, useWhereabouts } from "./navigation";

const PALETTE_KEY = navigator.userAgent.includes("Mac") ? "⌘K" : "Ctrl K";

function ThemeButton() {
  const isDark = useTheme() === "dark";
  const name = isDark ? "Light theme" : "Dark theme";
  return (
    <button type="button" className="icon-button" title={name} aria-label={name} onClick={toggleTheme}>
      {isDark ? <Sun /> : <Moon />}
    </button>
  );
}

function FirstTraceLink() {
  const status = useQuery({ ...queries.status(), staleTime: 60_000, enabled: useMay("traces") });
  return (
    status.data?.traces === 0 && (
      <Link to="/runs" className="nav-item first-trace" title="Send a first trace">
        <Plug />
        <span className="nav-name">Send a first trace</span>
      </Link>
    )
  );
}

export function Sidebar({ openPalette }: { openPalette: () => void }) {
  const here = useWhereabouts()?.place;
  return (
    <nav className="sidebar" aria-label="Main">
      <div className="brand">
        <img src="/favicon.svg" alt="" width={22} height={22} />
        <span className="nav-name grow">Butfor</span>
        <ThemeButton />
      </div>
      <ProjectSwitcher />
      <button type="button" className="nav-item" title="Go to" onClick={openPalette}>
        <Search />
        <span className="nav-name">Go to</span>
        <kbd className="nav-name push">{PALETTE_KEY}</kbd>
      </button>
      <FirstTraceLink />
      {useNavigation().map(({ work, places }) => (
        <div key={work} className="nav-group">
          <span id={`work-${work}`} className="nav-heading nav-name">
            {work}
          </span>
          <ul aria-labelledby={`work-${work}`}>
            {places.map(({ name, Icon, pages }) => (
              <li key={name}>
                <Link
                  to={pages[0]?.to}
                  className="nav-item"
                  title={name}
                  aria-current={name === here || undefined}
                >
                  <Icon />
                  <span className="nav-name">{name}</span>
                  {name === "Alerts" && <FiringCount />}
                  {name === "Status" && <StatusAlarm />}
                </Link>
              </li>
            ))}
          </ul>
        </div>
      ))}
      <div className="grow" />
      <AccountLink />
    </nav>
  );
}
