import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { send } from "../../api/client";
import { queryString } from "../../lib/url";
import { Field, onSubmit } from "../../ui/fields";
import { Notice } from "../../ui/marks";
import { Loaded } from "../../ui/states";
import { Door } from "./forms";
import { peopleQueries, type Ways } from "./queries";

/** The form stands in for any page that is asked for, and at /sign-in for the one named in `next`. */
function wantedPage(): string {
  const next = new URLSearchParams(location.search).get("next") ?? "/";
  const wanted = URL.parse(location.pathname.startsWith("/sign-in") ? next : location.href, location.origin);
  const isOwn = wanted?.origin === location.origin && !wanted.pathname.startsWith("//");
  return isOwn ? wanted.pathname + wanted.search : "/";
}

export function ProviderLink({ provider, next }: { provider: NonNullable<Ways["provider"]>; next: string }) {
  return (
    <a className="button primary" href={provider.url + queryString({ next })}>
      Continue with {provider.name}
    </a>
  );
}

function Forms({ ways }: { ways: Ways }) {
  const [way, setWay] = useState(ways.passwords ? "password" : ways.provider ? "" : "key");
  const signIn = useMutation({
    mutationFn: (values: object) => send("POST", `/sign-in/${way}`, values),
    onSuccess: () => {
      history.replaceState(null, "", wantedPage());
      location.reload();
    },
  });
  const refusal = signIn.isIdle ? ways.refusal : signIn.error?.message;

  function choose(other: string) {
    setWay(other);
    signIn.reset();
  }

  return (
    <>
      {refusal && <Notice tone="bad">{refusal}</Notice>}
      {ways.provider && <ProviderLink provider={ways.provider} next={wantedPage()} />}
      {ways.provider && way && <p className="or faint small">or</p>}
      {way && (
        <form key={way} className="stack" onSubmit={onSubmit((values) => signIn.mutate(values))}>
          {way === "key" ? (
            <Field label="Key" name="key" type="password" autoComplete="off" autoFocus />
          ) : (
            <>
              <Field label="Email" name="email" inputMode="email" autoComplete="username" autoFocus />
              <Field label="Password" name="password" type="password" autoComplete="current-password" />
            </>
          )}
          <button
            type="submit"
            className={ways.provider ? "button" : "button primary"}
            disabled={signIn.isPending}
          >
            Sign in
          </button>
        </form>
      )}
      <p className="faint small">
        {way === "key"
          ? "The server's admin key (BUTFOR_ADMIN_KEY), or a key of a project. "
          : way &&
            "An admin can invite you, or reset your password. The first admin comes in with the admin key. "}
        {way !== "key" && (
          <button type="button" className="link" onClick={() => choose("key")}>
            Use a key
          </button>
        )}
        {way === "key" && ways.passwords && (
          <button type="button" className="link" onClick={() => choose("password")}>
            Use a password
          </button>
        )}
      </p>
    </>
  );
}

export function SignInPage() {
  return (
    <Door title="Sign in">
      <Loaded query={useQuery(peopleQueries.ways())}>
        {(ways) =>
          ways.open ? (
            <a className="link" href="/">
              This server is open, and needs no sign-in.
            </a>
          ) : (
            <Forms ways={ways} />
          )
        }
      </Loaded>
    </Door>
  );
}
