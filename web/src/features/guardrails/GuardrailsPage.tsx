import { useQuery } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import { X } from "lucide-react";
import { count } from "../../lib/format";
import { Snippet } from "../../ui/copy";
import { PageHeader, Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { Segmented } from "../../ui/Segmented";
import { Empty, Loaded } from "../../ui/states";
import { RangePicker } from "../filter/RangePicker";
import { Activations, VERDICTS } from "./Activations";
import { GuardrailTable } from "./GuardrailTable";
import { type GuardrailList, guardrailQueries } from "./queries";

const route = getRouteApi("/guardrails");

const LONG_LAG_SECONDS = 30;

const CHOICES = [
  { value: "", label: "All" },
  ...Object.entries(VERDICTS).map(([value, [label]]) => ({ value, label })),
];

const EXAMPLE = `import butfor
from butfor import guardrails

butfor.init()
limit = guardrails.argument(
    "issue_refund", "amount", max=500, on_error="closed"
)

@butfor.tool(effect="write", guardrails=[limit])
def issue_refund(order: str, amount: float): ...`;

function NoGuardrails({ isTrailing }: { isTrailing: boolean }) {
  return (
    <Empty title="No guardrail has run yet">
      <p>
        A guardrail checks an input, a tool's arguments or an output, and can stop it. Attach one, and each of
        its verdicts shows here.
      </p>
      <Snippet code={EXAMPLE} />
      <p className="faint">
        Guardrail spans of the OpenAI Agents SDK, Guardrails AI, NeMo Guardrails and LiteLLM show here too.
        {isTrailing && " The newest runs are not counted yet."}
      </p>
    </Empty>
  );
}

function Report({ list }: { list: GuardrailList }) {
  const search = route.useSearch();
  const navigate = route.useNavigate();
  const ask = (change: typeof search) => navigate({ search: { ...search, ...change }, resetScroll: false });
  const names = new Set([...list.items.map(({ name }) => name), ...(search.name ? [search.name] : [])]);
  const total = list.items.reduce((sum, { activations }) => sum + activations.count, 0);
  return (
    <div className="sheet">
      {list.lag_seconds > LONG_LAG_SECONDS && (
        <Notice tone="warn">Counting trails behind the runs that arrive, so the newest are missing.</Notice>
      )}
      <Section title="What each did" hint="Every figure opens its runs">
        <GuardrailTable rows={list.items} />
        {list.omitted > 0 && (
          <p className="warn">
            {count(list.omitted)} less active versions are left out. Choose a shorter period.
          </p>
        )}
      </Section>
      <Section title="Activations" hint="Each time that a guardrail ran">
        <div className="row wrap">
          <select
            className="field"
            aria-label="Guardrail"
            value={search.name ?? ""}
            onChange={({ target }) => ask({ name: target.value || undefined })}
          >
            <option value="">All guardrails</option>
            {[...names].map((name) => (
              <option key={name} value={name}>
                {name}
              </option>
            ))}
          </select>
          <Segmented
            label="Verdict"
            options={CHOICES}
            value={search.verdict ?? ""}
            onChoose={(verdict) => ask({ verdict: verdict || undefined })}
          />
        </div>
        <Activations question={search} total={total} />
      </Section>
    </div>
  );
}

export function GuardrailsPage() {
  const search = route.useSearch();
  const navigate = route.useNavigate();
  const { filter, range, since, until } = search;
  const list = useQuery(guardrailQueries.list({ filter, range, since, until }));
  return (
    <>
      <PageHeader title="Guardrails">
        <span className="push" />
        {filter && (
          <button
            type="button"
            className="button guardrail-filter"
            title="Remove this filter"
            onClick={() => navigate({ search: { ...search, filter: undefined } })}
          >
            <code className="truncate">{filter}</code> <X />
          </button>
        )}
        <RangePicker time={search} onChoose={(time) => navigate({ search: { ...search, ...time } })} />
      </PageHeader>
      <div className="scroll" aria-busy={list.isPlaceholderData}>
        <Loaded query={list}>
          {(loaded) => {
            if (loaded.items.length) return <Report list={loaded} />;
            if (filter || range || since || until)
              return (
                <Empty title="No guardrail ran in these runs">
                  <p>Choose a longer period{filter && ", or remove the filter"}.</p>
                </Empty>
              );
            return <NoGuardrails isTrailing={loaded.lag_seconds > 0} />;
          }}
        </Loaded>
      </div>
    </>
  );
}
