import type { ReactNode } from "react";
import { useTitle } from "../../lib/hooks";
import { Field } from "../../ui/fields";
import type { Ways } from "./queries";
import "./people.css";

export function NewPasswordField({ name, ways }: { name: string; ways: Ways }) {
  const least = ways.min_password_length;
  return (
    <Field
      label="New password"
      name={name}
      type="password"
      autoComplete="new-password"
      minLength={least}
      placeholder={`${least} characters or more`}
    />
  );
}

/** Tells a password manager whose password this is. */
export function Username({ email }: { email: string }) {
  return <input type="email" autoComplete="username" value={email} readOnly hidden />;
}

/** The frame of the pages that one sees before signing in. */
export function Door({ title, children }: { title: string; children: ReactNode }) {
  useTitle(title);
  return (
    <main className="door">
      <div className="stack">
        <img src="/favicon.svg" alt="Butfor" width={32} height={32} />
        <h1>{title}</h1>
        {children}
      </div>
    </main>
  );
}
