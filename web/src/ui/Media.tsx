import { Paperclip } from "lucide-react";
import { useState } from "react";
import { API } from "../api/client";

export const MEDIA_REFERENCE = /butfor-media:([0-9a-f]{16,128})/g;

export function mediaUrl(id: string): string {
  return `${API}/media/${id}`;
}

const PLAYERS = ["image", "audio", "file"] as const;

/** A reference does not always say what it holds. Then each way to show it is tried in turn. */
export function Media({ url, type = "" }: { url: string; type?: string }) {
  const [failures, setFailures] = useState(0);
  const player =
    type.startsWith("video") && !failures ? "video" : PLAYERS[failures + Number(type.startsWith("audio"))];
  const shared = { className: "media", src: url, onError: () => setFailures(failures + 1) };

  if (player === "image") return <img {...shared} alt="Attachment" />;
  if (player === "audio" || player === "video") {
    const Player = player;
    return <Player {...shared} controls preload="metadata" />;
  }
  return (
    <a className="link" href={url} download>
      <Paperclip /> Download {type || "the file"}
    </a>
  );
}
