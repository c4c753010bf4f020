const FEWEST_FOLDED = 3;

export type Line<Step> = { step: Step } | { folded: number };

/** Folds the stretches between the steps that matter. A step on either side of those stays, as in a diff. */
export function folded<Step>(steps: Step[], matters: (step: Step) => boolean): Line<Step>[] {
  const marks = steps.map(matters);
  if (!marks.includes(true)) return steps.map((step) => ({ step }));
  const lines: Line<Step>[] = [];
  let stretch: Step[] = [];
  function endStretch() {
    if (stretch.length >= FEWEST_FOLDED) lines.push({ folded: stretch.length });
    else lines.push(...stretch.map((step) => ({ step })));
    stretch = [];
  }
  steps.forEach((step, index) => {
    if (index === 0 || marks[index - 1] || marks[index] || marks[index + 1]) {
      endStretch();
      lines.push({ step });
    } else stretch.push(step);
  });
  endStretch();
  return lines;
}
