import { useQuery } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import { AreaPage } from "../../app/AreaPage";
import { Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { Loaded } from "../../ui/states";
import { Time } from "../../ui/Time";
import { useMay } from "../people/me";
import { HoldForm, HoldList } from "./Holds";
import { CLASSES, PeriodsForm, PeriodsInForce } from "./PeriodsForm";
import { isSweeping, privacyQueries, type Retention } from "./queries";
import { tally } from "./wording";
import "./privacy.css";

const route = getRouteApi("/settings/retention");

function Sweeps({ setting }: { setting: Retention }) {
  const { last_sweep, last_sweep_at, next_sweep_at, obstacle } = setting;
  if (obstacle) return <Notice tone="bad">{obstacle} The sweep tries again.</Notice>;
  return (
    <p className="muted small">
      {last_sweep && last_sweep_at && (
        <>
          The sweep of <Time at={last_sweep_at} /> removed {tally(last_sweep)}.{" "}
        </>
      )}
      {!next_sweep_at && "Nothing expires."}
      {next_sweep_at && isSweeping(setting) && "A sweep is due."}
      {next_sweep_at && !isSweeping(setting) && (
        <>
          The next is at <Time at={next_sweep_at} />.
        </>
      )}
    </p>
  );
}

function Periods({ mayChange }: { mayChange: boolean }) {
  return (
    <Loaded query={useQuery(privacyQueries.retention())}>
      {(setting) => (
        <>
          {mayChange ? (
            <PeriodsForm key={CLASSES.map(([name]) => setting[name]).join()} setting={setting} />
          ) : (
            <PeriodsInForce setting={setting} />
          )}
          <Sweeps setting={setting} />
        </>
      )}
    </Loaded>
  );
}

export function RetentionPage() {
  const { task, trace, incident } = route.useSearch();
  const mayChange = useMay("govern");
  return (
    <AreaPage area="Settings">
      <Section title="Retention">
        <p className="muted">
          How long each class of data is kept, counted from its arrival. When content and traces have expired,
          the evidence still says what was proposed, who allowed it, what was sent and what is true.
        </p>
        <Periods mayChange={mayChange} />
      </Section>
      <Section title="Legal holds">
        <p className="muted">
          Nothing under a hold expires or is erased, nor does what joins it later. If a task read a memory
          that another task wrote, that task needs a hold of its own.
        </p>
        {mayChange && <HoldForm target={{ task, trace, incident }} />}
        <HoldList />
      </Section>
    </AreaPage>
  );
}
