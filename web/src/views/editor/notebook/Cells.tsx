import { Plus, Type } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import type { CellKind, Notebook } from "../../../project/notebooks/model";
import { addCell } from "../../../state/notebooks";
import { useProblems } from "../../../state/problems";
import { useStore } from "../../../state/store";
import { Button, Scroll } from "../../../ui/controls";
import { CellView, type Selection } from "./CellView";
import { diagnosticsByCell, inCell } from "./positions";

interface Props {
  path: string;
  notebook: Notebook;
  isReadOnly: boolean;
}

/** A cell is given only what concerns it, so that typing in one does not draw the others again. */
export function Cells({ path, notebook, isReadOnly }: Props): ReactNode {
  const { cells } = notebook;
  const [selection, select] = useState<Selection | null>(null);
  const problems = useProblems();
  const diagnostics = useMemo(
    () => diagnosticsByCell(path, notebook, problems),
    [path, notebook, problems],
  );
  const reveal = useStore((state) => (state.reveal?.path === path ? state.reveal : null));
  const place = useMemo(() => reveal && inCell(notebook, reveal), [notebook, reveal]);

  const append = (kind: CellKind): void =>
    select({ id: addCell(path, cells.length, kind), wantsFocus: true });
  return (
    <Scroll label="Cells">
      <div className="notebook">
        {cells.map((cell, index) => (
          <CellView
            key={cell.id}
            path={path}
            cell={cell}
            index={index}
            isLast={index === cells.length - 1}
            isReadOnly={isReadOnly}
            selection={selection?.id === cell.id ? selection : null}
            select={select}
            diagnostics={diagnostics.get(index + 1)}
            reveal={place?.cell === index + 1 ? place : null}
          />
        ))}
        {!isReadOnly && (
          <div className="row">
            <Button icon={Plus} onClick={() => append("code")}>
              Add a cell
            </Button>
            <Button icon={Type} onClick={() => append("markdown")}>
              Add text
            </Button>
          </div>
        )}
      </div>
    </Scroll>
  );
}
