export const registryRoutes = [] as const;
