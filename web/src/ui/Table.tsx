import { Link, type LinkOptions, useNavigate } from "@tanstack/react-router";
import clsx from "clsx";
import type { MouseEvent, ReactNode } from "react";
import "./table.css";

export interface Column<Row> {
  name: string;
  /** Shown in place of the name. */
  header?: ReactNode;
  cell: (row: Row) => ReactNode;
  /** Columns without one share what is left. */
  width?: number | string;
  numeric?: boolean;
  wraps?: boolean;
}

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  rowKey: (row: Row) => string;
  /** Where a row leads. Its first cell becomes the link. */
  link?: (row: Row) => LinkOptions;
}

export function Table<Row>({ label, columns, rows, rowKey, link }: Props<Row>) {
  const navigate = useNavigate();

  function follow(event: MouseEvent, row: Row) {
    if (!link || (event.target as Element).closest("a, button") || getSelection()?.toString()) return;
    const ownLink = event.currentTarget.querySelector("a");
    if (event.ctrlKey || event.metaKey) window.open(ownLink?.href);
    else navigate(link(row));
  }

  return (
    <table className={clsx("table", link && "linked")} aria-label={label}>
      <thead>
        <tr>
          {columns.map(({ name, header, width, numeric }) => (
            <th key={name} style={{ width }} className={clsx(numeric && "numeric")}>
              {header ?? (name || <span className="visually-hidden">Actions</span>)}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={rowKey(row)} onClick={(event) => follow(event, row)}>
            {columns.map(({ name, cell, numeric, wraps }, index) => (
              <td key={name} className={clsx(numeric && "numeric", wraps ? "prose" : "truncate")}>
                {link && index === 0 ? (
                  <Link {...link(row)} className="row" data-stop>
                    {cell(row)}
                  </Link>
                ) : (
                  cell(row)
                )}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
