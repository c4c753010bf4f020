import type { ComponentProps } from "react";
import { API } from "../api/client";

function reasonIn(frame: HTMLIFrameElement): string {
  try {
    return JSON.parse(frame.contentDocument?.querySelector("pre")?.textContent ?? "").detail;
  } catch {
    return "The server does not answer.";
  }
}

/**
 * Asks from a hidden frame, so that the browser writes the file as it comes, however large. A file never
 * loads in the frame, so whatever does is a refusal.
 */
export function download(path: string, method: "get" | "post" = "get") {
  const name = `download-${window.length}-${Date.now()}`;
  const frame = Object.assign(document.createElement("iframe"), { name, hidden: true });
  document.body.append(frame);
  frame.addEventListener("load", () => {
    if (frame.contentDocument?.URL === "about:blank") return; // some browsers load that first
    const reason = reasonIn(frame);
    frame.remove();
    alert(`Nothing was downloaded. ${reason}`);
  });
  if (method === "get") {
    frame.src = API + path;
    return;
  }
  const form = Object.assign(document.createElement("form"), { method, action: API + path, target: name });
  frame.append(form);
  form.submit();
}

/** To a route of the API that answers with an attachment. */
export function DownloadLink({ path, ...link }: ComponentProps<"a"> & { path: string }) {
  return (
    <a
      className="button"
      {...link}
      href={API + path}
      onClick={(event) => {
        event.preventDefault();
        download(path);
      }}
    />
  );
}
