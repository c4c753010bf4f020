import { Fact } from "../../ui/layout";
import { useMay } from "../people/me";
import { VersionLink } from "./parts";

const PREFIX = "prompt.";

/** An artifact among a span's facts. A prompt's version leads to its page. */
export function SpanArtifact({ name, version }: { name: string; version: string }) {
  const prompt = name.startsWith(PREFIX) && name.slice(PREFIX.length);
  const mayOpen = useMay("content");
  return (
    <Fact name={name}>{prompt && mayOpen ? <VersionLink name={prompt} version={version} /> : version}</Fact>
  );
}
