import { useQuery } from "@tanstack/react-query";
import { compact, cost, count, moment } from "../../lib/format";
import { Fact, Section } from "../../ui/layout";
import { useMe } from "../people/me";
import { judgeQueries } from "./queries";

export function Spend() {
  const spent = useQuery({ ...judgeQueries.spend(), enabled: !useMe().tenant }).data;
  if (!spent) return null;
  const calls = spent.lines.reduce((sum, line) => sum + line.calls, 0);
  return (
    <Section
      title={spent.period === "day" ? "Spent on models today" : "Spent on models this month"}
      hint={`Judges, second opinions and the playground. The count starts again ${moment(spent.resets_at)}`}
    >
      <dl className="figures">
        <Fact name="Cost">{`${cost(spent.usd)} of ${cost(spent.cap_usd)}`}</Fact>
        <Fact name="Tokens without a price">{`${compact(spent.unpriced_tokens)} of ${compact(spent.cap_tokens)}`}</Fact>
        <Fact name="Calls">{count(calls)}</Fact>
      </dl>
    </Section>
  );
}
