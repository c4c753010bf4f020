import { Link } from "@tanstack/react-router";
import type { CSSProperties } from "react";
import { count, percent, plural } from "../../lib/format";
import { kappaText } from "./parts";
import type { Agreement, RunChoice, Version } from "./queries";

const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });
const MOST_POINTS = 12;

function bounds({ share, low, high }: Agreement): CSSProperties {
  return { "--share": share, "--low": low, "--high": high } as CSSProperties;
}

export function intervalText({ low, high }: Agreement): string {
  return `${percent(low)} to ${percent(high)}`;
}

export function Interval({ agreement }: { agreement: Agreement }) {
  if (agreement.share === null) return <span className="faint">Nothing to compare</span>;
  return (
    <span className="row number">
      <span className="agreement-interval" style={bounds(agreement)} />
      {percent(agreement.share)} <span className="faint small">{intervalText(agreement)}</span>
    </span>
  );
}

export function Trend({ trend }: { trend: Version["trend"] }) {
  if (!trend.length) return <p className="faint">Nothing to compare yet.</p>;
  return (
    <ol className="agreement-trend">
      {trend.slice(-MOST_POINTS).map(({ start, agreement, kappa }) => (
        <li key={start} title={`${intervalText(agreement)}, kappa ${kappaText(kappa)}`}>
          <span className="agreement-interval upright" style={bounds(agreement)} />
          <strong className="number">{percent(agreement.share)}</strong>
          <span className="faint small">of {count(agreement.compared)}</span>
          <span className="faint small">{DAY.format(new Date(start))}</span>
        </li>
      ))}
    </ol>
  );
}

export function Matrix({ version, chosen }: { version: Version; chosen: RunChoice }) {
  const { choices, matrix } = version;
  const most = Math.max(1, ...matrix.flat());
  return (
    <div className="matrix-frame">
      <table className="matrix" aria-label="Confusion matrix">
        <thead>
          <tr>
            <td className="faint small">People ↓ Judge →</td>
            {choices.map((choice) => (
              <th key={choice} scope="col">
                {choice}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {choices.map((people, row) => (
            <tr key={people}>
              <th scope="row">{people}</th>
              {choices.map((judge, column) => {
                const runs = matrix[row]?.[column] ?? 0;
                return (
                  <td
                    key={judge}
                    data-tone={people === judge ? "accent" : "warn"}
                    style={{ "--weight": runs / most } as CSSProperties}
                  >
                    {runs ? (
                      <Link
                        to="."
                        search={(search) => ({ ...search, show: undefined, people, judge })}
                        resetScroll={false}
                        data-chosen={chosen.people === people && chosen.judge === judge}
                        aria-label={`People ${people}, judge ${judge}: ${plural(runs, "run")}`}
                      >
                        {count(runs)}
                      </Link>
                    ) : (
                      <span className="faint">0</span>
                    )}
                  </td>
                );
              })}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
