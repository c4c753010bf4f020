import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Plus } from "lucide-react";
import { useState } from "react";
import { patch, post, remove } from "../../api/client";
import { useChange } from "../../api/queries";
import { AreaPage } from "../../app/AreaPage";
import { count } from "../../lib/format";
import { Actions } from "../../ui/Actions";
import { Fact, Section } from "../../ui/layout";
import { Badge, Notice } from "../../ui/marks";
import { ShownOnce } from "../../ui/ShownOnce";
import { Loaded } from "../../ui/states";
import { Time } from "../../ui/Time";
import { useMe } from "../people/me";
import { DestinationForm } from "./DestinationForm";
import { Button } from "./marks";
import { alertQueries, type Delivery, type Destination } from "./queries";

function NewSecret({ made: { name, secret }, onDone }: { made: Destination; onDone: () => void }) {
  return (
    <ShownOnce label="The signing secret" secret={secret ?? ""} copy="Copy the secret" onDone={onDone}>
      <strong>{name}</strong>{" "}
      <span className="muted">
        The receiver checks signatures with this, by the Standard Webhooks specification. It is not shown
        again.
      </span>
    </ShownOnce>
  );
}

function DestinationCard({
  destination,
  onSecret,
}: {
  destination: Destination;
  onSecret: (made: Destination) => void;
}) {
  const { name, kind, address, header_names, relay, paused, waiting, delivered_at, error } = destination;
  const [isEditing, setEditing] = useState(false);
  const [tested, setTested] = useState<Delivery>();
  const { manages_server } = useMe();
  const path = `/alert-destinations/${name}`;
  const change = useChange((act: () => Promise<void>) => act());
  const test = async () => setTested(await post<Delivery>(`${path}/test`, undefined));
  const renew = async () => onSecret(await post<Destination>(`${path}/secret`, undefined));
  if (isEditing) return <DestinationForm destination={destination} onDone={() => setEditing(false)} />;
  return (
    <article className="card card-row stack" aria-label={name}>
      <div className="row">
        <strong>{name}</strong>
        <Badge>{kind}</Badge>
        {paused && <Badge tone="warn">Paused</Badge>}
        <span className="muted truncate">{address}</span>
        {manages_server && (
          <span className="row push">
            <Button busy={change.isPending} onClick={() => change.mutate(test)}>
              Send a test
            </Button>
            <Actions
              of={name}
              actions={{
                Edit: () => setEditing(true),
                [paused ? "Resume" : "Pause"]: () => change.mutate(() => patch(path, { paused: !paused })),
                "Renew the secret":
                  kind === "webhook" &&
                  (() =>
                    confirm("Make a new secret? The last one signs too for a day.") && change.mutate(renew)),
                Remove: () =>
                  confirm("Remove it from the project and from every rule?") &&
                  change.mutate(() => remove(path)),
              }}
            />
          </span>
        )}
      </div>
      <dl className="facts">
        <Fact name="Last delivered">{delivered_at ? <Time at={delivered_at} /> : "never"}</Fact>
        <Fact name="Waiting">
          {waiting > 0 && (
            <Link to="/alerts/deliveries" search={{ state: "waiting" }} className="link">
              {count(waiting)}
            </Link>
          )}
        </Fact>
        <Fact name="Relay">{relay}</Fact>
        <Fact name="Headers">{header_names.join(", ")}</Fact>
      </dl>
      {error && <Notice tone="bad">{error}</Notice>}
      {!error && tested?.state === "delivered" && <Notice tone="good">The test was delivered.</Notice>}
      {change.error && <Notice tone="bad">{change.error.message}</Notice>}
    </article>
  );
}

function Destinations() {
  const query = useQuery(alertQueries.destinations());
  const [isAdding, setAdding] = useState(false);
  const [made, setMade] = useState<Destination>();
  const { manages_server } = useMe();
  function added(destination?: Destination) {
    setAdding(false);
    if (destination?.secret) setMade(destination);
  }
  return (
    <Section title="Destinations">
      <p className="muted">
        Where a{" "}
        <Link to="/alerts/rules" className="link">
          rule
        </Link>{" "}
        can send its notices.
        {!manages_server && " Only someone who manages the server can change them."}
      </p>
      {made && <NewSecret made={made} onDone={() => setMade(undefined)} />}
      <Loaded query={query}>
        {(destinations) =>
          destinations.length
            ? destinations.map((one) => (
                <DestinationCard key={one.name} destination={one} onSecret={setMade} />
              ))
            : !isAdding && (
                <p className="card card-row muted">
                  None yet. Add a signed webhook, a Slack channel or mail addresses.
                </p>
              )
        }
      </Loaded>
      {isAdding && <DestinationForm onDone={added} />}
      {manages_server && !isAdding && (
        <div className="row">
          <button type="button" className="button primary" onClick={() => setAdding(true)}>
            <Plus /> New destination
          </button>
        </div>
      )}
    </Section>
  );
}

export function DestinationsPage() {
  return (
    <AreaPage area="Alerts">
      <Destinations />
    </AreaPage>
  );
}
