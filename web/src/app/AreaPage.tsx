import { clsx } from "clsx";
import type { ReactNode } from "react";
import { PageHeader } from "../ui/layout";
import { NotAllowed } from "../ui/states";
import { useWhereabouts } from "./navigation";

type Props = { area: string; wide?: boolean; children: ReactNode };

/** A sheet under the tabs of its place, for those who may open it. */
export function AreaPage({ area, wide, children }: Props) {
  const obstacle = useWhereabouts()?.obstacle;
  return (
    <>
      <PageHeader title={area} />
      <div className="scroll">
        {obstacle ? (
          <NotAllowed reason={obstacle} />
        ) : (
          <div className={clsx("sheet", !wide && "narrow")}>{children}</div>
        )}
      </div>
    </>
  );
}
