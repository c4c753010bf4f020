import { queryOptions } from "@tanstack/react-query";
import { post } from "../../api/client";
import { items, pagedItems, resource } from "../../api/queries";
import type { components } from "../../api/schema";
import type { Reply } from "../../api/types";

export type Ways = Reply<"/sign-in">;
export type Offer = components["schemas"]["LinkOffer"];
export type Member = Reply<"/members">["items"][number];
export type Person = Reply<"/people">["items"][number];
export type Invitation = Reply<"/invitations">["items"][number];
export type Browser = Reply<"/me/sign-ins">["items"][number];

export const peopleQueries = {
  // The server tells of a refusal only once.
  ways: () => queryOptions({ ...resource<Ways>("/sign-in"), staleTime: "static" }),
  offer: (token: string) =>
    queryOptions({
      queryKey: ["/sign-in/link/offer", token],
      queryFn: () => post<Offer>("/sign-in/link/offer", { token }),
      staleTime: "static",
    }),
  browsers: () => items<Browser>("/me/sign-ins"),
  members: () => pagedItems<Member>("/members"),
  invitations: () => pagedItems<Invitation>("/invitations"),
  people: () => pagedItems<Person>("/people"),
};
