import { Outlet, useLocation } from "@tanstack/react-router";
import { useState } from "react";
import { ApiError } from "../api/client";
import { DrillBar } from "../features/drills/DrillBar";
import { useMeQuery } from "../features/people/me";
import { SignInPage } from "../features/people/SignInPage";
import { useKeys } from "../lib/keys";
import { Whereabouts } from "../ui/layout";
import { ErrorState, Loading } from "../ui/states";
import { LostServer } from "./LostServer";
import { useWhereabouts } from "./navigation";
import { Palette } from "./Palette";
import { Sidebar } from "./Sidebar";
import "./shell.css";

function Workspace() {
  const [paletteOpen, setPaletteOpen] = useState(false);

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
      <a href="#page" className="button skip">
        Skip to the page
      </a>
      <Sidebar openPalette={() => setPaletteOpen(true)} />
      <main id="page" tabIndex={-1}>
        <DrillBar />
        <Whereabouts value={useWhereabouts()}>
          <Outlet />
        </Whereabouts>
      </main>
      {paletteOpen && <Palette close={() => setPaletteOpen(false)} />}
    </div>
  );
}

function Entrance() {
  const me = useMeQuery();
  if (me.error instanceof ApiError && me.error.status === 401) return <SignInPage />;
  return (
    <>
      {me.data ? (
        <Workspace />
      ) : (
        <main>
          {me.error && <h1 className="visually-hidden">Butfor</h1>}
          {me.error ? <ErrorState error={me.error} retry={me.refetch} /> : <Loading />}
        </main>
      )}
      <LostServer />
    </>
  );
}

export function Shell() {
  return useLocation().pathname.startsWith("/sign-in") ? <Outlet /> : <Entrance />;
}
