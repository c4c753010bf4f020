import { useQuery } from "@tanstack/react-query";
import { getRouteApi, Link } from "@tanstack/react-router";
import { Pencil, Trash2 } from "lucide-react";
import { type FormEvent, useCallback } from "react";
import { put, remove } from "../../api/client";
import { queries, useChange } from "../../api/queries";
import type { Price } from "../../api/types";
import { Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { UnpricedModels } from "./UnpricedModels";

const route = getRouteApi("/settings");

const RATES = [
  { name: "input", label: "Input", required: true },
  { name: "output", label: "Output", required: true },
  { name: "cache_read", label: "Cache read", required: false },
  { name: "cache_write", label: "Cache write", required: false },
] as const;

function pricePath(model: string): string {
  return `/prices/${encodeURIComponent(model)}`;
}

function PriceForm({ model, price }: { model?: string; price?: Price }) {
  const navigate = route.useNavigate();
  const focusFirstRate = useCallback(
    (form: HTMLFormElement | null) => {
      if (model) form?.querySelector<HTMLInputElement>("[type=number]")?.focus();
    },
    [model],
  );
  const save = useChange((form: FormData) => {
    const rates = RATES.map(({ name }) => [name, form.get(name) === "" ? null : Number(form.get(name))]);
    return put(pricePath(String(form.get("model")).trim()), Object.fromEntries(rates));
  });

  function submit(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    const form = event.currentTarget;
    save.mutate(new FormData(form), { onSuccess: () => (model ? navigate({ search: {} }) : form.reset()) });
  }

  return (
    <form ref={focusFirstRate} className="card-row price-form" aria-label="Set a price" onSubmit={submit}>
      <label className="labelled">
        Model
        <input
          className="field"
          name="model"
          required
          pattern=".*\S.*"
          defaultValue={model}
          placeholder="A name, or a prefix and *"
        />
      </label>
      {RATES.map(({ name, label, required }) => (
        <label key={name} className="labelled">
          {label}
          <input
            className="field"
            type="number"
            min={0}
            step="any"
            name={name}
            required={required}
            defaultValue={price?.[name] ?? ""}
            placeholder={required ? "" : "as input"}
          />
        </label>
      ))}
      <button type="submit" className="button" disabled={save.isPending}>
        Save
      </button>
      {save.error && <Notice tone="bad">{save.error.message}</Notice>}
    </form>
  );
}

export function Prices() {
  const { model } = route.useSearch();
  const prices = useQuery(queries.prices());
  const unpriced = useQuery(queries.status()).data?.unpriced_models ?? [];
  const forget = useChange((name: string) => remove(pricePath(name)));

  const columns: Column<Price>[] = [
    { name: "Model", cell: (price) => <code>{price.model}</code> },
    ...RATES.map(({ name, label }) => ({
      name: label,
      width: 104,
      numeric: true,
      cell: (price: Price) =>
        price[name] === null ? <span className="faint">as input</span> : `$${price[name]}`,
    })),
    {
      name: "",
      width: 84,
      cell: (price) => (
        <div className="row">
          <Link
            to="/settings"
            search={{ model: price.model }}
            className="icon-button"
            aria-label={`Edit the price of ${price.model}`}
          >
            <Pencil />
          </Link>
          <button
            type="button"
            className="icon-button"
            aria-label={`Remove the price of ${price.model}`}
            onClick={() => forget.mutate(price.model)}
          >
            <Trash2 />
          </button>
        </div>
      ),
    },
  ];

  return (
    <Section title="Prices">
      <p className="muted">
        In US dollars per million tokens. Well-known models are priced already; a price set here comes first.
      </p>
      <UnpricedModels models={unpriced} />
      {forget.error && <Notice tone="bad">{forget.error.message}</Notice>}
      <div className="card">
        <Loaded query={prices}>
          {(rows) => (
            <>
              {rows.length > 0 && (
                <Table label="Prices" columns={columns} rows={rows} rowKey={(price) => price.model} />
              )}
              <PriceForm key={model} model={model} price={rows.find((price) => price.model === model)} />
            </>
          )}
        </Loaded>
      </div>
    </Section>
  );
}
