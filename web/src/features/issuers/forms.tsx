import type { FormEvent } from "react";
import { post } from "../../api/client";
import { useChange } from "../../api/queries";
import { Field } from "../../ui/fields";
import { Notice } from "../../ui/marks";
import { FACTS, type Issuer, issuerPath } from "./queries";

const PRIVATE_KEY = /PRIVATE KEY|"d"\s*:/;

/** Checked here too, so that a private key does not leave this machine. */
function publicKeys(form: FormData): string {
  const text = String(form.get("public_keys"));
  if (PRIVATE_KEY.test(text))
    throw new Error("That is a private key, which must stay with the issuer. Give its public key.");
  return text;
}

function useForm(send: (form: FormData) => Promise<unknown>, onDone?: () => void) {
  const change = useChange(async (form: FormData) => {
    await send(form);
  });
  function onSubmit(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    const form = event.currentTarget;
    const onSuccess = () => {
      form.reset();
      onDone?.();
    };
    change.mutate(new FormData(form), { onSuccess });
  }
  return { onSubmit, error: change.error, isPending: change.isPending };
}

function KeysField() {
  return (
    <label className="labelled">
      Public keys
      <textarea
        className="field mono public-keys"
        name="public_keys"
        required
        spellCheck={false}
        placeholder="PEM, a certificate, a JWK or a JWKS. To make a pair: butfor issuers keygen FILE"
      />
    </label>
  );
}

export function IssuerForm() {
  const { onSubmit, error, isPending } = useForm(async (form) => {
    const vouches_for = form.getAll("vouches_for");
    if (!vouches_for.length) throw new Error("Choose what the issuer may vouch for.");
    const names = { name: form.get("name"), iss: form.get("iss") };
    return post("/issuers", { ...names, vouches_for, public_keys: publicKeys(form) });
  });
  return (
    <form className="card card-row stack" aria-label="Trust an issuer" onSubmit={onSubmit}>
      <div className="form-fields">
        <Field label="Name" name="name" maxLength={64} placeholder="gateway" />
        <Field
          label="The iss of its tokens"
          name="iss"
          required={false}
          maxLength={512}
          placeholder="Its name"
        />
      </div>
      <KeysField />
      <div className="row wrap">
        <span className="muted">May vouch for</span>
        {FACTS.map((fact) => (
          <label key={fact} className="row issuer-fact">
            <input type="checkbox" name="vouches_for" value={fact} /> {fact}
          </label>
        ))}
        <button type="submit" className="button primary push" disabled={isPending}>
          Trust issuer
        </button>
      </div>
      {error && <Notice tone="bad">{error.message}</Notice>}
    </form>
  );
}

export function KeysForm({ issuer, onDone }: { issuer: Issuer; onDone: () => void }) {
  const { onSubmit, error, isPending } = useForm(
    async (form) => post(`${issuerPath(issuer)}/keys`, { public_keys: publicKeys(form) }),
    onDone,
  );
  return (
    <form className="card-row stack" aria-label={`Add keys to ${issuer.name}`} onSubmit={onSubmit}>
      <KeysField />
      <div className="row">
        <button type="button" className="button push" onClick={onDone}>
          Cancel
        </button>
        <button type="submit" className="button primary" disabled={isPending}>
          Add
        </button>
      </div>
      {error && <Notice tone="bad">{error.message}</Notice>}
    </form>
  );
}
