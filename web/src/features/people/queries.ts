import { infiniteQueryOptions, queryOptions } from "@tanstack/react-query";
import { get, post } from "../../api/client";
import { items, resource } from "../../api/queries";
import type { components } from "../../api/schema";
import type { Page, Reply } from "../../api/types";

export type Ways = Reply<"/sign-in">;
export type Offer = components["schemas"]["LinkOffer"];
export type Member = Reply<"/members">["items"][number];
export type Person = Reply<"/people">["items"][number];
export type Invitation = Reply<"/invitations">["items"][number];
export type Browser = Reply<"/me/sign-ins">["items"][number];

function pages<Item>(path: string) {
  return infiniteQueryOptions({
    queryKey: [path, "pages"],
    queryFn: ({ signal, pageParam }) => get<Page<Item>>(path, { cursor: pageParam }, signal),
    initialPageParam: "",
    getNextPageParam: (page) => page.next_cursor,
    select: (data) => data.pages.flatMap((page) => page.items),
  });
}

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
  members: () => pages<Member>("/members"),
  invitations: () => pages<Invitation>("/invitations"),
  people: () => pages<Person>("/people"),
};
