import { Link, Outlet, useLocation } from "@tanstack/react-router";
import { Moon, Search, Sun } from "lucide-react";
import { useState } from "react";
import { ApiError } from "../api/client";
import { FiringCount } from "../features/alerts/marks";
import { DrillBar } from "../features/drills/DrillBar";
import { useMeQuery } from "../features/people/me";
import { AccountLink, ProjectSwitcher } from "../features/people/SidebarItems";
import { SignInPage } from "../features/people/SignInPage";
import { StatusAlarm } from "../features/status/StatusAlarm";
import { useKeys } from "../lib/keys";
import { toggleTheme, useTheme } from "../lib/theme";
import { Loaded } from "../ui/states";
import { usePages } from "./navigation";
import { Palette } from "./Palette";
import "./shell.css";

const PALETTE_KEY = navigator.userAgent.includes("Mac") ? "⌘K" : "Ctrl K";

function PageLinks({ group }: { group: string }) {
  const { pathname } = useLocation();
  const pages = usePages().filter((page) => page.group === group);
  return pages.map(({ to, within, name, Icon }) => (
    <Link key={to} to={to} className="nav-item" title={name} data-within={pathname.startsWith(within)}>
      <Icon />
      <span className="nav-name">{name}</span>
      {to === "/alerts" && <FiringCount />}
      {to === "/status" && <StatusAlarm />}
    </Link>
  ));
}

function Workspace() {
  const [paletteOpen, setPaletteOpen] = useState(false);
  const otherTheme = useTheme() === "dark" ? "Light theme" : "Dark theme";

  useKeys({
    "Mod+k": () => setPaletteOpen(!paletteOpen),
    "/": () => {
      const box = document.querySelector<HTMLInputElement>("input[data-search]");
      if (!box) return setPaletteOpen(true);
      box.focus();
      box.select();
    },
  });

  return (
    <div className="shell">
      <nav className="sidebar" aria-label="Main">
        <div className="brand">
          <img src="/favicon.svg" alt="" width={22} height={22} />
          <span className="nav-name">Butfor</span>
        </div>
        <ProjectSwitcher />
        <button type="button" className="nav-item" title="Go to" onClick={() => setPaletteOpen(true)}>
          <Search />
          <span className="nav-name">Go to</span>
          <kbd className="nav-name push">{PALETTE_KEY}</kbd>
        </button>
        <PageLinks group="work" />
        <hr className="nav-rule" />
        <PageLinks group="parts" />
        <hr className="nav-rule" />
        <PageLinks group="quality" />
        <div className="grow" />
        <PageLinks group="server" />
        <button type="button" className="nav-item" title={otherTheme} onClick={toggleTheme}>
          {otherTheme === "Light theme" ? <Sun /> : <Moon />}
          <span className="nav-name">{otherTheme}</span>
        </button>
        <AccountLink />
      </nav>
      <main>
        <DrillBar />
        <Outlet />
      </main>
      {paletteOpen && <Palette close={() => setPaletteOpen(false)} />}
    </div>
  );
}

function Entrance() {
  const me = useMeQuery();
  if (me.error instanceof ApiError && me.error.status === 401) return <SignInPage />;
  return <Loaded query={me}>{() => <Workspace />}</Loaded>;
}

export function Shell() {
  return useLocation().pathname.startsWith("/sign-in") ? <Outlet /> : <Entrance />;
}
