import { Section } from "../../ui/layout";
import { KindIcon } from "../../ui/marks";
import { Value } from "../../ui/Value";
import type { PromptContent } from "./content";

interface Definition {
  name?: unknown;
  type?: unknown;
  description?: unknown;
  function?: Definition;
}

function words(value: unknown): string {
  return typeof value === "string" ? value : "";
}

/** They are stored in the provider's own shape, so the name is either here or one level down. */
export function Tools({ tools }: Pick<PromptContent, "tools">) {
  if (!tools.length) return null;
  return (
    <Section title="Tools">
      <div className="card prompt-tools">
        {tools.map((tool: Definition, at) => {
          const { name, description } = tool.function ?? tool;
          return (
            <details key={at} className="card-row">
              <summary className="row">
                <KindIcon kind="tool" />
                <code className="nowrap">{words(name) || words(tool.type) || `Tool ${at + 1}`}</code>
                <span className="muted truncate">{words(description)}</span>
              </summary>
              <Value value={tool} />
            </details>
          );
        })}
      </div>
    </Section>
  );
}
