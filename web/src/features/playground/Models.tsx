import { Plus, X } from "lucide-react";
import { Snippet } from "../../ui/copy";
import { Empty } from "../../ui/states";
import type { Model } from "./queries";

/** A browser opens six connections to a host, and each answer takes one. */
const MOST_MODELS = 4;

const ONE_PROVIDER = `BUTFOR_PROVIDER_URL=https://api.openai.com/v1 \\
BUTFOR_PROVIDER_KEY=$OPENAI_API_KEY \\
BUTFOR_PROVIDER_MODELS=gpt-4o-mini,gpt-4o \\
butfor serve`;
const ADDRESSES = {
  Anthropic: "https://api.anthropic.com/v1",
  Gemini: "https://generativelanguage.googleapis.com/v1beta/openai",
  Ollama: "http://127.0.0.1:11434/v1",
};

export function isSame(one: Model, other: Model): boolean {
  return one.provider === other.provider && one.model === other.model;
}

export function titleOf(chosen: Model, offered: Model[]): string {
  const isAmbiguous = offered.filter(({ model }) => model === chosen.model).length > 1;
  return isAmbiguous ? `${chosen.model} (${chosen.provider})` : chosen.model;
}

export function NoModels() {
  return (
    <Empty title="This server has no models yet">
      <p>Whoever runs the server starts it with a provider. The key stays on the server.</p>
      <Snippet code={ONE_PROVIDER} />
      <p>Any OpenAI-compatible address will do:</p>
      <dl className="playground-addresses small">
        {Object.entries(ADDRESSES).map(([name, address]) => (
          <div key={name}>
            <dt className="faint">{name}</dt>
            <dd>
              <code>{address}</code>
            </dd>
          </div>
        ))}
      </dl>
      <p className="faint">
        For several providers, name a file in <code>BUTFOR_PROVIDERS</code>. See docs/models.md.
      </p>
    </Empty>
  );
}

interface Props {
  offered: Model[];
  chosen: Model[];
  onChange: (models: Model[]) => void;
}

export function ModelPicker({ offered, chosen, onChange }: Props) {
  const next = offered.find((one) => !chosen.some((other) => isSame(one, other)));
  return (
    <>
      {chosen.map((model, at) => (
        <span key={at} className="playground-model">
          <select
            className="field"
            aria-label={`Model ${at + 1}`}
            value={offered.findIndex((one) => isSame(one, model))}
            onChange={(event) => onChange(chosen.with(at, offered[Number(event.target.value)] as Model))}
          >
            {offered.map((one, place) => (
              <option key={place} value={place}>
                {titleOf(one, offered)}
              </option>
            ))}
          </select>
          {chosen.length > 1 && (
            <button
              type="button"
              className="icon-button"
              title="Remove"
              aria-label={`Remove model ${at + 1}`}
              onClick={() => onChange(chosen.toSpliced(at, 1))}
            >
              <X />
            </button>
          )}
        </span>
      ))}
      {next && chosen.length < MOST_MODELS && (
        <button type="button" className="button" onClick={() => onChange([...chosen, next])}>
          <Plus /> Compare
        </button>
      )}
    </>
  );
}
