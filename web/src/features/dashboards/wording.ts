import type { MetricName, Split } from "../charts/queries";

export const PAGE_SPLITS: Split[] = [
  "workflow",
  "release",
  "model",
  "prompt",
  "tool",
  "tenant",
  "user",
  "service",
  "environment",
];

export function splitName(split: string): string {
  return split === "prompt" ? "prompt version" : split.replaceAll("_", " ");
}

const FILLED_BY: [string, MetricName[]][] = [
  ["No run had an error.", ["errors", "span_errors"]],
  ["No run failed.", ["failed_runs"]],
  ["No model call failed.", ["model_errors"]],
  ["No tool call failed.", ["tool_failures"]],
  ["No tool call was tried again.", ["tool_retries"]],
  ["It fills when runs record their model calls.", ["model_calls", "model_latency", "model_error_rate"]],
  ["It fills when runs record their tool calls.", ["tool_calls", "tool_latency", "tool_failure_rate"]],
  ["It fills when streamed model calls record their first chunk.", ["time_to_first_token"]],
  [
    "It fills when model calls record their usage.",
    ["tokens", "input_tokens", "cached_input_tokens", "output_tokens"],
  ],
  ["It fills when calls record their usage and the model has a price in Settings.", ["cost", "cost_per_run"]],
  ["It fills when a policy denies an action that @butfor.action records.", ["denials"]],
  ["It fills when a policy hands an action to a person.", ["escalations"]],
  ["It fills when a guardrail’s check fails.", ["guardrail_hits"]],
  ["It fills when a task with such a write has settled.", ["final_states"]],
  ["It fills when evaluators score runs, as by a rule in Evaluation.", ["scores", "pass_rate"]],
  ["It fills when an evaluator or a judge gives runs a number.", ["mean_score"]],
  [
    "It fills when your application sends its users’ feedback.",
    ["ratings", "bad_rating_rate", "mean_rating", "feedback"],
  ],
];

export function whyEmpty([metric]: MetricName[]): string {
  return FILLED_BY.find(([, names]) => metric && names.includes(metric))?.[0] ?? "No run matches.";
}
