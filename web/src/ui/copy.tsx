import { Check, Copy, type LucideIcon } from "lucide-react";
import { useEffect, useState } from "react";
import "./value.css";

export function CopyButton({
  text,
  label,
  Icon = Copy,
}: {
  text: () => string;
  label: string;
  Icon?: LucideIcon;
}) {
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    if (!copied) return;
    const timer = setTimeout(() => setCopied(false), 1500);
    return () => clearTimeout(timer);
  }, [copied]);
  // Browsers give no clipboard to a page that came over plain HTTP from another machine.
  if (!isSecureContext) return null;
  const copy = () => navigator.clipboard.writeText(text()).then(() => setCopied(true));
  return (
    <button type="button" className="icon-button copy" title={label} aria-label={label} onClick={copy}>
      {copied ? <Check /> : <Icon />}
    </button>
  );
}

export function Snippet({ code }: { code: string }) {
  return (
    <div className="value-box snippet">
      <pre>{code}</pre>
      <CopyButton text={() => code} label="Copy the snippet" />
    </div>
  );
}
