export const experimentsRoutes = [] as const;
