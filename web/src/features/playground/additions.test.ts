import { expect, test } from "vitest";
import { EMPTY_DRAFT } from "../prompts/content";
import { asNextVersion, describeAdditions, marked, withoutAdditions } from "./additions";

const whole = (message: number) => ({ message, is_whole: true, before: "", after: "" });
const user = (content: string) => ({ role: "user", content });

test("additions are left out wherever they have moved, but added text that was edited stays", () => {
  const around = { message: 0, is_whole: false, before: "Date. ", after: " Found." };
  const sent = [user("Date. Be kind. Found."), user("a"), user("b"), user("c")];
  const messages = marked(sent, [around, whole(1), whole(2), whole(3)]);
  expect(describeAdditions(messages)).toBe("part of message 1 and messages 2 to 4");
  const own = (content: string) =>
    withoutAdditions({
      ...EMPTY_DRAFT,
      messages: [{ ...messages[1], content: "edited" }, { ...messages[0], content }, user("mine")],
    }).messages;
  expect(own("Date. Be brief. Found.")).toEqual([user("Be brief."), user("mine")]);
  expect(own("Date. Be brief. Lost.")).toEqual([user("Be brief. Lost."), user("mine")]);
});

test("the next version keeps its kind, and takes from the call only the settings that were changed", () => {
  const stored = { text: "Hi", messages: null, model: null, parameters: { seed: 1 }, tools: [] };
  const opened = { text: null, messages: [user("Hi")], model: "m", parameters: {}, tools: [{ name: "a" }] };
  const edited = { ...opened, messages: [user("Hello")], parameters: { seed: 2 } };
  expect(asNextVersion(edited, opened, stored)).toEqual({
    ...stored,
    text: "Hello",
    parameters: { seed: 2 },
  });
  expect(asNextVersion({ ...edited, messages: [user("a"), user("b")] }, opened, stored).text).toBeNull();
});
