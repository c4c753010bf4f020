import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { useState } from "react";
import { Choice } from "../../ui/fields";
import { Loaded } from "../../ui/states";
import { datasetQueries } from "../datasets/queries";
import { AgentCommands } from "./AgentCommands";
import { experimentsQuery } from "./queries";

interface Props {
  /** The one to offer first. */
  dataset?: string;
  /** NAME@VERSION, to try in place of the one that the agent fetches. */
  prompt?: string;
}

function OfDataset({ names, dataset, prompt }: Props & { names: string[] }) {
  const [chosen, choose] = useState(names.find((name) => name === dataset) ?? names[0] ?? "");
  const earlier = useInfiniteQuery({ ...experimentsQuery(chosen), refetchInterval: false }).data ?? [];
  return (
    <>
      <div className="row agent-entry">
        <Choice label="Dataset" value={chosen} options={names.map((one) => [one, one])} onChange={choose} />
      </div>
      <AgentCommands
        key={chosen}
        entries={earlier.map(({ setup }) => setup.entry)}
        commands={[{ verb: "gate", words: [chosen], options: { prompt } }]}
      />
    </>
  );
}

export function GateCommand(props: Props) {
  return (
    <Loaded query={useQuery(datasetQueries.all())}>
      {({ items }) =>
        items.length ? (
          <OfDataset names={items.map(({ name }) => name)} {...props} />
        ) : (
          <p className="muted">
            It takes cases to run.{" "}
            <Link to="/datasets" className="link">
              Make a dataset first.
            </Link>
          </p>
        )
      }
    </Loaded>
  );
}
