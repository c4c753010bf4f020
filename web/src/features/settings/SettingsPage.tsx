import { PageHeader } from "../../ui/layout";
import { Prices } from "./Prices";
import { ToolEffects } from "./ToolEffects";
import "./settings.css";

export function SettingsPage() {
  return (
    <>
      <PageHeader title="Settings" />
      <div className="scroll">
        <div className="sheet narrow">
          <ToolEffects />
          <Prices />
        </div>
      </div>
    </>
  );
}
