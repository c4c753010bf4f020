import { useMutation, useQuery } from "@tanstack/react-query";
import { useLocation } from "@tanstack/react-router";
import { send } from "../../api/client";
import { switchProject } from "../../api/project";
import { queryString } from "../../lib/url";
import { Field, onSubmit } from "../../ui/fields";
import { Notice } from "../../ui/marks";
import { Loading } from "../../ui/states";
import { Door, NewPasswordField, Username } from "./forms";
import { type Offer, peopleQueries, type Ways } from "./queries";
import { ProviderLink } from "./SignInPage";

function Acceptance({ token, offer, ways }: { token: string; offer: Offer; ways: Ways }) {
  const project = offer.project_id;
  const accept = useMutation({
    mutationFn: (values: object) => send("POST", "/sign-in/link", { ...values, token }),
    onSuccess: () => (project ? switchProject(project) : location.replace("/")),
  });
  const proves = project && offer.has_account;
  const hasForm = ways.passwords && (!proves || offer.has_password);
  const provider = project ? ways.provider : null;

  return (
    <Door title={project ? `Join ${offer.project_name}` : "Choose a new password"}>
      <p className="muted">
        This link is for <strong>{offer.email}</strong>
        {offer.role && `, with the role ${offer.role}`}.
      </p>
      {accept.error && <Notice tone="bad">{accept.error.message}</Notice>}
      {provider && <ProviderLink provider={provider} next={`/${queryString({ project })}`} />}
      {provider && hasForm && <p className="or faint small">or</p>}
      {hasForm && (
        <form className="stack" onSubmit={onSubmit((values) => accept.mutate(values))}>
          <Username email={offer.email} />
          {!offer.has_account && (
            <Field label="Your name" name="name" autoComplete="name" maxLength={100} autoFocus />
          )}
          {proves ? (
            <Field
              label="Your password"
              name="password"
              type="password"
              autoComplete="current-password"
              autoFocus
            />
          ) : (
            <NewPasswordField name="password" ways={ways} />
          )}
          <button
            type="submit"
            className={provider ? "button" : "button primary"}
            disabled={accept.isPending}
          >
            {project ? "Join" : "Set password"}
          </button>
        </form>
      )}
      {proves && ways.passwords && (
        <p className="faint small">
          This address has an account. If you do not know its password, whoever manages the server can reset
          it.
        </p>
      )}
    </Door>
  );
}

export function LinkPage() {
  const token = useLocation().hash;
  const ways = useQuery(peopleQueries.ways());
  const offer = useQuery(peopleQueries.offer(token));
  const error = offer.error ?? ways.error;
  if (error) {
    return (
      <Door title="This link does not work">
        <p className="muted">{error.message}</p>
        <a className="link" href="/">
          Go to Butfor
        </a>
      </Door>
    );
  }
  return offer.data && ways.data ? (
    <Acceptance key={token} token={token} offer={offer.data} ways={ways.data} />
  ) : (
    <Loading />
  );
}
