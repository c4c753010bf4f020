import type { Selection } from "../../api/queries";

/** The list that the reader came from, so that a run's page can lead back to it. */
export const lastList: { selection: Selection } = { selection: {} };
