export const guardrailsRoutes = [] as const;
