import { ArrowDown, ArrowUp, ListStart, Pencil, Plus, Trash2, Type } from "lucide-react";
import type { ReactNode } from "react";
import type { CellKind } from "../../../project/notebooks/model";
import { dropWaiting, runCells } from "../../../state/cellQueue";
import { addCell, deleteCell, moveCell, notebookAt } from "../../../state/notebooks";
import { IconButton } from "../../../ui/controls";
import type { CellProps } from "./CellView";

interface Props extends CellProps {
  /** Null unless the cell is Markdown. */
  editing: { isOn: boolean; set: (isOn: boolean) => void } | null;
}

/** The buttons of the cell that the user is at. */
export function CellActions(props: Props): ReactNode {
  const { path, cell, index, isLast, isReadOnly, select, editing } = props;
  const add = (kind: CellKind): void =>
    select({ id: addCell(path, index + 1, kind), wantsFocus: true });
  const move = (distance: number): void => {
    moveCell(path, cell.id, distance);
    select({ id: cell.id, wantsFocus: true });
  };
  const remove = (): void => {
    const { cells } = notebookAt(path);
    const neighbour = cells[index + 1] ?? cells[index - 1];
    dropWaiting((task) => task.cell.id === cell.id);
    deleteCell(path, index);
    if (neighbour) select({ id: neighbour.id, wantsFocus: true });
  };
  return (
    <div className="cell-actions">
      <IconButton
        icon={ListStart}
        label="Run the cells above"
        disabled={index === 0}
        onClick={() => runCells(path, 0, index)}
      />
      {!isReadOnly && (
        <>
          {editing && (
            <IconButton
              icon={Pencil}
              label="Edit the text"
              aria-pressed={editing.isOn}
              onClick={() => editing.set(!editing.isOn)}
            />
          )}
          <IconButton
            icon={ArrowUp}
            label="Move up"
            disabled={index === 0}
            onClick={() => move(-1)}
          />
          <IconButton
            icon={ArrowDown}
            label="Move down"
            disabled={isLast}
            onClick={() => move(1)}
          />
          <IconButton icon={Plus} label="Add a cell below" onClick={() => add("code")} />
          <IconButton icon={Type} label="Add text below" onClick={() => add("markdown")} />
          <IconButton icon={Trash2} label="Delete the cell" onClick={remove} />
        </>
      )}
    </div>
  );
}
