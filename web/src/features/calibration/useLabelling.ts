import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { remove, send } from "../../api/client";
import { queryString } from "../../lib/url";
import { evaluatorPath } from "../scores/queries";
import { calibrationQueries, type GivenLabel, type QueuedRun, type Take } from "./queries";

export interface Visit extends QueuedRun {
  note: string;
  /** With a label of null, the run was skipped. */
  given?: GivenLabel;
}

function isSame(one: QueuedRun, other: QueuedRun): boolean {
  return one.trace_id === other.trace_id && one.span_id === other.span_id;
}

/** The runs that were shown stay in their order, so that a refreshed queue never swaps the one in view. */
export function useLabelling(evaluator: string, labeller: string, take: Take) {
  const queue = useQuery(calibrationQueries.queue(evaluator, labeller, take));
  const [visits, setVisits] = useState<Visit[]>([]);
  const [place, setPlace] = useState(0);
  const next = queue.data?.runs.find((run) => !visits.some((visit) => isSame(visit, run)));
  if (place === visits.length && next) setVisits([...visits, { ...next, note: "" }]);

  const path = (visit: Visit) => `${evaluatorPath(evaluator)}/labels/${visit.trace_id}`;
  const update = (at: number, change: Partial<Visit>) =>
    setVisits((all) => all.map((visit, index) => (index === at ? { ...visit, ...change } : visit)));
  const change = useMutation({
    mutationFn: (act: () => Promise<void>) => act(),
    onSuccess: () => void queue.refetch(),
  });
  const whenIdle = (act: () => Promise<void>) => change.isPending || change.mutate(act);
  const current = visits[place];
  const undone = current?.given ? place : place - 1;

  async function save(visit: Visit, label: string | null) {
    const body = { label, note: visit.note, labeller, span_id: visit.span_id };
    update(place, { given: JSON.parse(await send("PUT", path(visit), body)) });
  }

  function give(label: string | null) {
    if (!current) return;
    whenIdle(async () => {
      // Passing a run that one has labelled keeps the label.
      await save(current, label ?? current.given?.label.label ?? null);
      setPlace(place + 1);
    });
  }

  /** Before the label is given, the note waits to be sent with it. */
  function saveNote() {
    const given = current?.given?.label;
    if (current && given && given.note !== current.note) whenIdle(() => save(current, given.label));
  }

  function back() {
    if (change.isPending) return;
    saveNote();
    setPlace(Math.max(place - 1, 0));
  }

  function undo() {
    const visit = visits[undone];
    if (!visit?.given) return;
    whenIdle(async () => {
      await remove(path(visit) + queryString({ labeller, span_id: visit.span_id }));
      update(undone, { given: undefined });
      setPlace(undone);
    });
  }

  return {
    queue,
    current,
    previous: visits[place - 1],
    next,
    error: change.error,
    mayUndo: Boolean(visits[undone]?.given),
    give,
    undo,
    saveNote,
    setNote: (note: string) => update(place, { note }),
    back,
  };
}

export type Labelling = ReturnType<typeof useLabelling>;
