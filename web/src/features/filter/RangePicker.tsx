import * as Popover from "@radix-ui/react-popover";
import { ChevronDown, Clock } from "lucide-react";
import { type FormEvent, useState } from "react";
import { moment } from "../../lib/format";
import { ALL_TIME, RANGES, type TimeRange } from "../../lib/timeRange";

const BOUNDS = [
  { name: "since", label: "From" },
  { name: "until", label: "To" },
] as const;

function valid(time: string | undefined): string | undefined {
  return time && !Number.isNaN(Date.parse(time)) ? time : undefined;
}

function describe(time: TimeRange): string {
  const relative = RANGES.find(({ id }) => id === time.range);
  const [since, until] = [valid(time.since), valid(time.until)];
  if (relative) return relative.label;
  if (since) return `${moment(since)} – ${until ? moment(until) : "now"}`;
  return until ? `Until ${moment(until)}` : "All time";
}

function asLocalInput(time: string | undefined): string {
  if (!time) return "";
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

interface Props {
  time: TimeRange;
  bounded?: boolean;
  onChoose: (time: TimeRange) => void;
}

export function RangePicker({ time, bounded, onChoose }: Props) {
  const [open, setOpen] = useState(false);
  const chosen = describe(time);

  function choose(next: TimeRange) {
    setOpen(false);
    onChoose({ ...ALL_TIME, ...next });
  }

  function submit(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    const filled = [...new FormData(event.currentTarget)].filter(([, value]) => value);
    choose(Object.fromEntries(filled.map(([name, value]) => [name, new Date(String(value)).toISOString()])));
  }

  return (
    <Popover.Root open={open} onOpenChange={setOpen}>
      <Popover.Trigger className="button" aria-label={`Time range: ${chosen}`}>
        <Clock className="faint" /> {chosen} <ChevronDown className="faint" />
      </Popover.Trigger>
      <Popover.Content className="floating" align="end" sideOffset={4}>
        {[...RANGES, ...(bounded ? [] : [{ id: undefined, label: "All time" }])].map(({ id, label }) => (
          <button
            key={label}
            type="button"
            className="option"
            aria-pressed={label === chosen}
            onClick={() => choose({ range: id })}
          >
            {label}
          </button>
        ))}
        <form className="stack range-form" onSubmit={submit}>
          {BOUNDS.map(({ name, label }) => (
            <label key={name} className="labelled">
              {label}
              <input
                className="field"
                type="datetime-local"
                name={name}
                defaultValue={asLocalInput(valid(time[name]))}
              />
            </label>
          ))}
          <button type="submit" className="button">
            Apply
          </button>
        </form>
      </Popover.Content>
    </Popover.Root>
  );
}
