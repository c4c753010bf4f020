export const datasetsRoutes = [] as const;
