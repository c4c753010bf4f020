import { useQuery } from "@tanstack/react-query";
import { AreaPage } from "../../app/AreaPage";
import { Snippet } from "../../ui/copy";
import { Section } from "../../ui/layout";
import { Loaded } from "../../ui/states";
import { IssuerForm } from "./forms";
import { IssuerCard, Tally } from "./IssuerCard";
import { type IssuerList, issuersQuery } from "./queries";
import "./issuers.css";

function signing({ audience, items: issuers }: IssuerList): string {
  const iss = issuers.find(({ vouches_for }) => vouches_for.includes("tenant"))?.iss ?? "gateway";
  return `# In the gateway
signer = butfor.Signer(private_key, iss=${JSON.stringify(iss)}, audience=${JSON.stringify(audience)})
token = signer.identity(task_id, tenant="acme", principal="maria")

# In the agent
with butfor.task("refund", attestation=token): ...`;
}

function Issuers({ list }: { list: IssuerList }) {
  const { items: issuers, refused } = list;
  return (
    <>
      <Section title="Issuers">
        <p className="muted">
          A tenant, a principal or a decision is the agent's claim until a token from one of these vouches for
          it. A change holds for spans that arrive afterwards.
        </p>
        {issuers.map((issuer) => (
          <IssuerCard key={issuer.name} issuer={issuer} />
        ))}
        {!issuers.length && (
          <p className="card card-row muted">
            None yet. Add the gateway that signs users in, or a policy service.
          </p>
        )}
      </Section>
      {refused.length > 0 && (
        <Section title="Refused tokens" hint="Since the server started">
          <ul className="card">
            {refused.map(({ reason, count }) => (
              <li key={reason} className="card-row row">
                <span className="prose grow">{reason}</span>
                <Tally count={count} />
              </li>
            ))}
          </ul>
        </Section>
      )}
      <Section title="Trust an issuer">
        <IssuerForm />
      </Section>
      <Section title="Signing" hint="Each token names this project's audience">
        <Snippet code={signing(list)} />
      </Section>
    </>
  );
}

export function IssuersPage() {
  return (
    <AreaPage area="Settings">
      <Loaded query={useQuery(issuersQuery())}>{(list) => <Issuers list={list} />}</Loaded>
    </AreaPage>
  );
}
