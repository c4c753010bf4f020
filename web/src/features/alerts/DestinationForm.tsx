import { useState } from "react";
import { patch, post } from "../../api/client";
import { useChange } from "../../api/queries";
import { Choice, Field, onSubmit } from "../../ui/fields";
import { Notice } from "../../ui/marks";
import { Segmented } from "../../ui/Segmented";
import { Button } from "./marks";
import type { Destination } from "./queries";

const KINDS: { value: Destination["kind"]; label: string }[] = [
  { value: "webhook", label: "Signed webhook" },
  { value: "slack", label: "Slack" },
  { value: "email", label: "Email" },
];
const SECURITY: [string, string][] = [
  ["starttls", "STARTTLS"],
  ["tls", "TLS"],
  ["none", "None"],
];

type Values = Record<string, unknown>;
type RelayChoice = "kept" | "server" | "own";

function RelayFields({ security, onSecurity }: { security: string; onSecurity: (security: string) => void }) {
  return (
    <>
      <Field label="Host" name="host" placeholder="smtp.example.com" />
      <Field
        label="Port"
        name="port"
        type="number"
        min={1}
        max={65535}
        required={false}
        placeholder="The usual one"
      />
      <Choice label="Encryption" value={security} options={SECURITY} onChange={onSecurity} />
      <Field label="From" name="sender" type="email" placeholder="butfor@example.com" />
      {security !== "none" && (
        <>
          <Field label="User" name="user" required={false} autoComplete="off" />
          <Field
            label="Password"
            name="password"
            type="password"
            required={false}
            autoComplete="new-password"
          />
        </>
      )}
    </>
  );
}

interface Props {
  /** One to change. */
  destination?: Destination;
  onDone: (made?: Destination) => void;
}

export function DestinationForm({ destination, onDone }: Props) {
  const [kind, setKind] = useState(destination?.kind ?? "webhook");
  const [relay, setRelay] = useState<RelayChoice>(destination?.relay ? "kept" : "server");
  const [security, setSecurity] = useState("starttls");

  function reach({ url, authorization, recipients, host, port, sender, user, password }: Values): Values {
    if (kind !== "email")
      return { url: url || undefined, headers: authorization ? { authorization } : undefined };
    const own = { host, port: Number(port) || undefined, sender, security, user, password };
    return {
      recipients: String(recipients)
        .split(/[\s,;]+/)
        .filter(Boolean),
      relay: { kept: undefined, server: null, own }[relay],
    };
  }

  const save = useChange(async (values: Values) => {
    if (destination) onDone(void (await patch(`/alert-destinations/${destination.name}`, reach(values))));
    else
      onDone(await post<Destination>("/alert-destinations", { name: values.name, kind, ...reach(values) }));
  });
  const relays: [RelayChoice, string][] = [
    ["server", "The server's, from BUTFOR_SMTP_HOST"],
    ["own", "One of its own"],
  ];

  return (
    <form
      className="card alert-form"
      aria-label="Destination"
      onSubmit={onSubmit((values) => save.mutate(values))}
    >
      <div className="card-row alert-fields">
        <div className="whole">
          {destination ? (
            <strong>{destination.name}</strong>
          ) : (
            <Segmented label="Kind" options={KINDS} value={kind} onChoose={setKind} />
          )}
        </div>
        {!destination && (
          <Field
            label="Name"
            name="name"
            pattern="[A-Za-z0-9][A-Za-z0-9_\-]*"
            title="Letters, digits, - and _"
            maxLength={63}
            placeholder="on-call"
          />
        )}
        {kind === "email" ? (
          <>
            <Field
              label="Recipients"
              name="recipients"
              defaultValue={destination?.address}
              placeholder="ops@example.com, ana@example.com"
            />
            <Choice
              label="Relay"
              value={relay}
              options={destination?.relay ? [["kept", destination.relay], ...relays] : relays}
              onChange={setRelay}
            />
            {relay === "own" && <RelayFields security={security} onSecurity={setSecurity} />}
          </>
        ) : (
          <Field
            label="URL"
            name="url"
            type="url"
            autoComplete="off"
            required={!destination}
            placeholder={
              destination ? "As it is" : kind === "slack" ? "https://hooks.slack.com/services/…" : "https://"
            }
          />
        )}
        {kind === "webhook" && (
          <Field
            label="Authorization header, if it needs one"
            name="authorization"
            type="password"
            required={false}
            autoComplete="new-password"
          />
        )}
      </div>
      <div className="card-row card-head stack">
        {save.error && <Notice tone="bad">{save.error.message}</Notice>}
        <div className="row">
          <button type="submit" className="button primary" disabled={save.isPending}>
            {destination ? "Save" : "Add"}
          </button>
          <Button onClick={() => onDone()}>Cancel</Button>
          <span className="muted">
            {kind === "email"
              ? "A password is never shown again."
              : "Only the host is shown again. A new URL drops the headers."}
          </span>
        </div>
      </div>
    </form>
  );
}
