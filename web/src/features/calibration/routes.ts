export const calibrationRoutes = [] as const;
