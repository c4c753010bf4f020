import { Link } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { ApiError } from "../api/client";
import { OtherProjects } from "../features/people/OtherProjects";
import { PageHeader } from "./layout";
import "./states.css";

export function Loading() {
  return (
    <div className="loading" role="status" aria-label="Loading">
      <span />
      <span />
      <span />
      <span />
      <p className="muted">The server is taking long to answer.</p>
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function NotAllowed({ reason }: { reason: string }) {
  return (
    <Empty title="Not open to you">
      <p>{reason}</p>
      <p className="faint">An admin of the project can change that.</p>
    </Empty>
  );
}

/** The server's messages set a command in backticks. */
function withCommands(message: string): ReactNode {
  return message
    .split(/`(butfor [^`]+)`/)
    .map((piece, index) => (index % 2 ? <code key={index}>{piece}</code> : piece));
}

export function ErrorState({ error, retry }: { error: unknown; retry: () => void }) {
  if (error instanceof ApiError && error.status === 423) {
    return (
      <Empty title="Hidden during the drill">
        <p>This would give the answer away. Search, the runs, their traces and conversations are open.</p>
      </Empty>
    );
  }
  if (error instanceof ApiError && error.status === 403) return <NotAllowed reason={error.message} />;
  const missing = error instanceof ApiError && error.status === 404;
  return (
    <div role="alert" className="failure">
      <Empty title={missing ? "Not found" : "This could not be loaded"}>
        <p>{withCommands(error instanceof Error ? error.message : String(error))}</p>
        <div className="row wrap">
          <button type="button" className="button" onClick={() => retry()}>
            Try again
          </button>
          {missing && error.path && <OtherProjects path={error.path} />}
        </div>
      </Empty>
    </div>
  );
}

export function NotFound() {
  return (
    <>
      <PageHeader title="Not found" />
      <Empty title="There is no such page">
        <Link to="/runs" className="link">
          Go to the runs
        </Link>
      </Empty>
    </>
  );
}

/** In place of a page whose code has thrown. */
export function Crashed({ error }: { error: unknown }) {
  return <ErrorState error={error} retry={() => location.reload()} />;
}

interface LoadedProps<Data> {
  query: { data: Data | undefined; error: Error | null; refetch: () => unknown };
  /** The page's header until then, where the children draw the real one. */
  title?: string;
  children: (data: Data) => ReactNode;
}

/** What was loaded stays on the page when a later refresh fails. */
export function Loaded<Data>({ query, title, children }: LoadedProps<Data>) {
  if (query.data !== undefined) return children(query.data);
  return (
    <>
      {title && <PageHeader title={title} />}
      {query.error ? <ErrorState error={query.error} retry={query.refetch} /> : <Loading />}
    </>
  );
}
