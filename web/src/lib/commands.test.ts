import { expect, test } from "vitest";
import { commandLine } from "./commands";

test("an option without a value is left out, and an empty one is kept", () => {
  const options = { release: "", project: undefined, url: "http://127.0.0.1:4318" };
  expect(commandLine({ verb: "manifests pull", words: ["desk"], options })).toBe(
    "butfor manifests pull desk --release '' --url http://127.0.0.1:4318",
  );
});

test("an id stays one word", () => {
  const words = ["refunds", "-it's $(x)"];
  expect(commandLine({ verb: "datasets minimize", words, options: { entry: "app:answer" } })).toBe(
    "butfor datasets minimize --entry app:answer -- refunds '-it'\\''s $(x)'",
  );
});
