import { useState } from "react";
import { Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { useChecks } from "./checks";
import type { PromptContent } from "./content";
import { TemplateMessages } from "./TemplateMessages";
import { VariableFields } from "./VariableFields";

interface Props {
  content: PromptContent;
  names: { variables: string[]; placeholders: string[] };
}

/** The server fills the template in, with the code that the SDK uses. A history stays empty. */
export function Preview({ content, names: { variables, placeholders } }: Props) {
  const [typed, setTyped] = useState<Record<string, string>>({});
  const given = Object.entries(typed).filter(([name, value]) => value && variables.includes(name));
  const values = Object.fromEntries([...given, ...placeholders.map((name) => [name, []])]);
  const { data } = useChecks(given.length ? content : undefined, { values });
  if (!variables.length) return null;
  return (
    <Section title="Variables" hint="Give them values to see what the model gets">
      <VariableFields names={variables} values={typed} onChange={setTyped} />
      {given.length > 0 && data?.render_problem && <Notice tone="warn">{data.render_problem}</Notice>}
      {given.length > 0 && data?.rendered && <TemplateMessages messages={data.rendered} isFilledIn />}
    </Section>
  );
}
