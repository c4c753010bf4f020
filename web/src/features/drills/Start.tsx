import { useMutation } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { Play } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Drill } from "../../api/types";
import { TextField } from "../../ui/fields";
import { Notice } from "../../ui/marks";
import { useMe } from "../people/me";
import { startDrill } from "./queries";
import { enterDrill } from "./session";

const NAME_KEY = "butfor.drills.name";

/** Asks for a name, gets hold of the drill, starts its clock and leads to the search. */
export function Start({ drill, children }: { drill: () => Promise<Drill>; children?: ReactNode }) {
  const navigate = useNavigate();
  const { person } = useMe();
  const [name, setName] = useState(() => person?.name ?? localStorage.getItem(NAME_KEY) ?? "");
  const start = useMutation({
    mutationFn: async () => startDrill((await drill()).id, name),
    onSuccess: ({ id }) => {
      localStorage.setItem(NAME_KEY, name);
      enterDrill(id);
      return navigate({ to: "/runs" });
    },
  });
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        start.mutate();
      }}
    >
      <div className="row wrap drill-start">
        <TextField label="Your name" maxLength={200} value={name} onChange={setName} />
        {children}
        <button type="submit" className="button primary" disabled={start.isPending}>
          <Play /> {start.isPending ? "Preparing…" : "Start the clock"}
        </button>
      </div>
      {start.error && <Notice tone="bad">{start.error.message}</Notice>}
    </form>
  );
}
