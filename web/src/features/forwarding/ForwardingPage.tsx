import { useQuery } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import { useState } from "react";
import { AreaPage } from "../../app/AreaPage";
import { Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { Loaded } from "../../ui/states";
import { useMe } from "../people/me";
import { BackendCard } from "./BackendCard";
import { BackendForm } from "./BackendForm";
import { type Backends, backendsQuery } from "./queries";
import "./forwarding.css";

function BackendList({ backends: { items, is_trial } }: { backends: Backends }) {
  const { manages_server } = useMe();
  const [isAdding, setAdding] = useState(false);
  return (
    <Section title="Forwarding">
      <p className="muted">
        Spans and log records go on to other OTLP backends, after redaction and the capture policy. Each
        backend has a queue of its own, so one that is down holds up nothing else. An erasure does not reach
        what has been forwarded.
      </p>
      {is_trial && <Notice tone="warn">This server runs on a trial restore, and sends nothing.</Notice>}
      {items.map((backend) => (
        <BackendCard key={backend.name} backend={backend} />
      ))}
      {!items.length && !isAdding && (
        <p className="card card-row muted">
          Nothing is forwarded. Add an OpenTelemetry Collector, Jaeger, another Butfor, or any vendor that
          takes OTLP.
        </p>
      )}
      {!manages_server ? (
        <p className="faint small">Only someone who manages the server can add or change a backend.</p>
      ) : isAdding ? (
        <BackendForm onDone={() => setAdding(false)} />
      ) : (
        <div className="row">
          <button type="button" className="button primary" onClick={() => setAdding(true)}>
            <Plus /> Add a backend
          </button>
        </div>
      )}
    </Section>
  );
}

export function ForwardingPage() {
  return (
    <AreaPage area="Settings">
      <Loaded query={useQuery(backendsQuery())}>{(found) => <BackendList backends={found} />}</Loaded>
    </AreaPage>
  );
}
