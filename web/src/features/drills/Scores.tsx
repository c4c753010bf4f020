import type { Scoreboard } from "../../api/types";
import { count, plural } from "../../lib/format";
import { Fact, Section } from "../../ui/layout";
import { type Column, Table } from "../../ui/Table";
import { clock, EVIDENCE } from "./vocabulary";

type Tally = Scoreboard["total"];
type Row = { name: string; tally: Tally };
type Gap = { name: string; drills: number; failed: number };

const MARKS = {
  component: "Component",
  authority: "Authority",
  final_state: "Final state",
  in_time: "In time",
} as const;
const MARK_NAMES = Object.keys(MARKS) as (keyof typeof MARKS)[];
const day = new Intl.DateTimeFormat("en-US", { dateStyle: "medium", timeZone: "UTC" });

function share(part: number, { drills }: Tally): string {
  return `${Math.round((100 * part) / drills)}%`;
}

function Tallies({ title, heading, rows }: { title: string; heading: string; rows: Row[] }) {
  const columns: Column<Row>[] = [
    { name: heading, cell: ({ name }) => name },
    {
      name: "Passed",
      width: 230,
      cell: ({ tally }) => (
        <span className="row number">
          <span className="drill-share">
            <span style={{ width: share(tally.passed, tally) }} />
          </span>
          {count(tally.passed)} of {count(tally.drills)}
        </span>
      ),
    },
    ...MARK_NAMES.map((mark) => ({
      name: MARKS[mark],
      width: 104,
      numeric: true,
      cell: ({ tally }: Row) => share(tally[mark], tally),
    })),
    { name: "Median time", width: 116, numeric: true, cell: ({ tally }) => clock(tally.median_seconds) },
  ];
  return (
    <div className="card">
      <Table label={title} columns={columns} rows={rows} rowKey={({ name }) => name} />
    </div>
  );
}

function Gaps({ title, gaps }: { title: string; gaps: Gap[] }) {
  return (
    <Section title={title}>
      <div className="card">
        {gaps.map(({ name, drills, failed }) => (
          <div key={name} className="card-row row">
            <span className="grow">{name}</span>
            <span className="muted small nowrap">
              {plural(drills, "drill")}, {count(failed)} not passed
            </span>
          </div>
        ))}
        {gaps.length === 0 && <p className="card-row faint">None so far.</p>}
      </div>
    </Section>
  );
}

export function Scores({ board }: { board: Scoreboard }) {
  const { total } = board;
  if (total.drills === 0) return <p className="faint">Results show here once a drill is answered.</p>;
  const weeks = board.weeks.map(({ monday, tally }) => ({ name: day.format(new Date(monday)), tally }));
  const people = board.participants.map(({ participant, tally }) => ({
    name: participant ?? "No name",
    tally,
  }));
  return (
    <div className="drill-form">
      <dl className="figures">
        <Fact name="Passed">{`${count(total.passed)} of ${count(total.drills)}`}</Fact>
        {MARK_NAMES.map((mark) => (
          <Fact key={mark} name={MARKS[mark]}>
            {share(total[mark], total)}
          </Fact>
        ))}
        <Fact name="Median time">{clock(total.median_seconds)}</Fact>
      </dl>
      <Tallies title="By week" heading="Week of" rows={weeks} />
      <Tallies title="By participant" heading="Participant" rows={people} />
      <div className="drill-columns">
        <Gaps
          title="Evidence that people could not find"
          gaps={board.reported_gaps.map((gap) => ({ ...gap, name: EVIDENCE[gap.evidence][0] }))}
        />
        <Gaps
          title="Evidence that the explanations lacked"
          gaps={board.explained_gaps.map((gap) => ({ ...gap, name: gap.message }))}
        />
      </div>
      {board.notes.length > 0 && (
        <Section title="What would have helped">
          <dl className="card">
            {board.notes.map(({ drill_id, participant, text }) => (
              <div key={drill_id} className="card-row drill-said">
                <dt className="muted truncate">{participant ?? "No name"}</dt>
                <dd>{text}</dd>
              </div>
            ))}
          </dl>
        </Section>
      )}
    </div>
  );
}
