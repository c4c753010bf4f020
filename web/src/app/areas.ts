/** The pages of Alerts, Evaluation, Settings and Audit, each with the right that it takes. */
export const AREAS = {
  Alerts: [
    { to: "/alerts", name: "Alerts", right: "evidence" },
    { to: "/alerts/rules", name: "Rules", right: "evidence" },
    { to: "/alerts/mutes", name: "Mutes", right: "evidence" },
    { to: "/alerts/deliveries", name: "Deliveries", right: "evidence" },
  ],
  Evaluation: [
    { to: "/evaluation", name: "Scores", right: "evidence" },
    { to: "/evaluation/evaluators", name: "Evaluators", right: "traces" },
    { to: "/evaluation/rules", name: "Rules", right: "evidence" },
    { to: "/evaluation/queue", name: "Review queue", right: "judge" },
    { to: "/evaluation/calibration", name: "Calibration", right: "content" },
    { to: "/evaluation/feedback", name: "Feedback", right: "traces" },
  ],
  Settings: [
    { to: "/settings", name: "Tools and prices", right: "traces" },
    { to: "/settings/keys", name: "Keys", right: "govern" },
    { to: "/settings/people", name: "People", right: "govern" },
    { to: "/settings/issuers", name: "Issuers", right: "govern" },
    { to: "/settings/capture", name: "Capture", right: "govern" },
    { to: "/settings/sampling", name: "Sampling", right: "govern" },
    { to: "/settings/destinations", name: "Destinations", right: "configure" },
    { to: "/settings/forwarding", name: "Forwarding", right: "govern" },
    { to: "/settings/retention", name: "Retention", right: "govern" },
    { to: "/settings/projects", name: "Projects", right: "govern" },
  ],
  Audit: [
    { to: "/audit", name: "Ledger", right: "audit" },
    { to: "/audit/access-log", name: "Access log", right: "audit" },
    { to: "/audit/erasures", name: "Erasures", right: "audit" },
    { to: "/audit/capture", name: "Capture report", right: "audit" },
  ],
} as const;
