import { useQuery } from "@tanstack/react-query";
import { Pencil } from "lucide-react";
import { type FormEvent, useState } from "react";
import { patch, post } from "../../api/client";
import { switchProject } from "../../api/project";
import { useChange } from "../../api/queries";
import { AreaPage } from "../../app/AreaPage";
import { Section } from "../../ui/layout";
import { Badge, Notice } from "../../ui/marks";
import { Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { useMe } from "../people/me";
import { OpenServer } from "./OpenServer";
import { accessQueries, type Project, projectPath } from "./queries";
import "./access.css";

const focus = (input: HTMLInputElement | null) => input?.select();

function NameForm({ project, onDone }: { project?: Project; onDone: () => void }) {
  const save = useChange(async (name: string) => {
    await (project ? patch(projectPath(project.id), { name }) : post("/projects", { name }));
  });

  function submit(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    const form = event.currentTarget;
    save.mutate(String(new FormData(form).get("name")), {
      onSuccess: () => (project ? onDone() : form.reset()),
    });
  }

  return (
    <form className="card-row project-form" aria-label="Name a project" onSubmit={submit}>
      <label className="labelled">
        {project ? `New name of ${project.id}` : "New project"}
        <input
          ref={project && focus}
          className="field"
          name="name"
          required
          pattern=".*\S.*"
          maxLength={100}
          defaultValue={project?.name}
          placeholder="Its name"
        />
      </label>
      <div className="row">
        <button type="submit" className="button primary" disabled={save.isPending}>
          {project ? "Rename" : "Make project"}
        </button>
        {project && (
          <button type="button" className="button" onClick={onDone}>
            Cancel
          </button>
        )}
      </div>
      {save.error && <Notice tone="bad">{save.error.message}</Notice>}
    </form>
  );
}

function Projects() {
  const me = useMe();
  const projects = useQuery(accessQueries.projects());
  const [renamed, setRenamed] = useState<Project>();
  const mayMake = me.manages_server && !me.open;

  const columns: Column<Project>[] = [
    { name: "Name", cell: (project) => project.name },
    { name: "Id", cell: (project) => <code>{project.id}</code> },
    { name: "Made", width: 150, cell: (project) => <Time at={project.created_at} /> },
    {
      name: "",
      width: 124,
      cell: (project) => (
        <div className="row">
          {project.id === me.project.id ? (
            <Badge tone="accent">Current</Badge>
          ) : (
            <button
              type="button"
              className="link"
              aria-label={`Open ${project.name}`}
              onClick={() => switchProject(project.id, "/settings/keys")}
            >
              Open
            </button>
          )}
          <button
            type="button"
            className="icon-button push"
            aria-label={`Rename ${project.name}`}
            onClick={() => setRenamed(project)}
          >
            <Pencil />
          </button>
        </div>
      ),
    },
  ];

  return (
    <Section title="Projects">
      <p className="muted">
        Each project has its own runs, keys, settings and ledger, and sees nothing of the others.
        {!me.manages_server && " Only someone who manages the server can make one."}
      </p>
      <Loaded query={projects}>
        {(rows) => (
          <div className="card">
            <Table label="Projects" columns={columns} rows={rows} rowKey={(project) => project.id} />
            {(renamed || mayMake) && (
              <NameForm key={renamed?.id} project={renamed} onDone={() => setRenamed(undefined)} />
            )}
          </div>
        )}
      </Loaded>
      {me.open && <OpenServer>and has one project</OpenServer>}
    </Section>
  );
}

export function ProjectsPage() {
  return (
    <AreaPage area="Settings">
      <Projects />
    </AreaPage>
  );
}
