import { Link, useNavigate } from "@tanstack/react-router";
import { Timer } from "lucide-react";
import { useEffect, useState } from "react";
import { ApiError } from "../../api/client";
import type { Drill } from "../../api/types";
import { forgetRuns, leaveDrill, useEnteredDrill } from "./session";
import { clock } from "./vocabulary";
import "./drills.css";

/** Counts on from the server's reading, so the reader's own clock may be wrong. */
function Clock({ drill, readAt }: { drill: Drill; readAt: number }) {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 250);
    return () => clearInterval(timer);
  }, []);
  const seconds = (drill.elapsed_seconds ?? 0) + Math.max(now - readAt, 0) / 1000;
  return (
    <span className="row drill-clock" role="timer" data-over={seconds > drill.target_seconds}>
      <Timer /> <strong>{clock(seconds)}</strong>
      <span className="muted">of {clock(drill.target_seconds)}</span>
    </span>
  );
}

export function DrillBar() {
  const { id, query } = useEnteredDrill();
  const navigate = useNavigate();
  const drill = query.data;
  const isGone = query.error instanceof ApiError && query.error.status === 404;
  const isAnswered = drill?.state === "answered";
  useEffect(() => {
    if (isGone) leaveDrill();
    else if (isAnswered) forgetRuns();
  }, [isGone, isAnswered]);
  if (!id || !drill) return null;

  async function leave() {
    await navigate({ to: "/drills" });
    leaveDrill();
  }
  const about = drill.source === "generated" ? "These runs were made up for a drill." : "The drill is over.";
  return (
    <aside className="drill-bar" aria-label="Drill">
      {!isAnswered && <Clock drill={drill} readAt={query.dataUpdatedAt} />}
      <p className="grow">{isAnswered ? about : drill.symptom}</p>
      <Link to="/drills/$id" params={{ id }} className="button">
        {isAnswered ? "Result" : "Answer"}
      </Link>
      <button type="button" className="button" title={isAnswered ? "" : "The clock runs on"} onClick={leave}>
        Leave
      </button>
    </aside>
  );
}
