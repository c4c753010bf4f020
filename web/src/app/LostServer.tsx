import { useQueryClient } from "@tanstack/react-query";
import { Unplug } from "lucide-react";
import { useEffect } from "react";
import { request } from "../api/client";
import { useServerIsLost } from "../api/connection";

const RETRY_MS = 3000;

/** A page keeps what it has loaded, so this says that it is no longer fresh, and renews it when it can. */
export function LostServer() {
  const isLost = useServerIsLost();
  const client = useQueryClient();
  useEffect(() => {
    if (!isLost) return;
    const timer = setInterval(() => request("/me", {}).catch(() => {}), RETRY_MS);
    return () => {
      clearInterval(timer);
      client.invalidateQueries({}, { cancelRefetch: false });
    };
  }, [isLost, client]);
  return (
    isLost && (
      <p className="floating row lost-server" role="status">
        <Unplug className="bad" /> No connection to the server. The page catches up when it is back.
      </p>
    )
  );
}
