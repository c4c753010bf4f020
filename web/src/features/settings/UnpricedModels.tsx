import { Link } from "@tanstack/react-router";
import { Notice } from "../../ui/marks";

export function UnpricedModels({ models }: { models: string[] }) {
  if (!models.length) return null;
  return (
    <Notice tone="warn">
      <div className="row wrap">
        Costs leave out models that have no price. Set one for:
        {models.map((model) => (
          <Link key={model} to="/settings" search={{ model }} className="link mono">
            {model}
          </Link>
        ))}
      </div>
    </Notice>
  );
}
