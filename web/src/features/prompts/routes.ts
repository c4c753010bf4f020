export const promptsRoutes = [] as const;
