// The parts of a tree whose branches are filled only once they are opened.

import { ChevronDown, ChevronRight } from "lucide-react";
import { type ReactNode, useState } from "react";
import { formatNumber } from "../project/units";
import { Button } from "./controls";
import "./Tree.css";

const ITEMS_AT_A_TIME = 200;

interface LineProps {
  name: string;
  icon?: ReactNode;
  /** Stands at the end of the line. */
  note?: string;
  isCurrent?: boolean;
  onSelect?: () => void;
}

/** A line with more below it. With `onSelect`, only its arrow opens it. */
export function Branch({
  startsOpen = false,
  children,
  ...line
}: LineProps & { startsOpen?: boolean; children: ReactNode }): ReactNode {
  const [isOpen, setIsOpen] = useState(startsOpen);
  const arrow = isOpen ? <ChevronDown className="muted" /> : <ChevronRight className="muted" />;
  const toggle = { "aria-expanded": isOpen, onClick: () => setIsOpen(!isOpen) };
  return (
    <li>
      <div className="line" data-current={line.isCurrent}>
        {line.onSelect ? (
          <>
            <button type="button" className="arrow" aria-label={`Inside ${line.name}`} {...toggle}>
              {arrow}
            </button>
            <Choice {...line} />
          </>
        ) : (
          <button type="button" className="row" title={line.name} {...toggle}>
            <span className="arrow">{arrow}</span>
            {line.icon}
            <span className="clip">{line.name}</span>
          </button>
        )}
        {line.note && <small className="clip">{line.note}</small>}
      </div>
      {isOpen && <div className="below">{children}</div>}
    </li>
  );
}

export function Leaf({ note, ...line }: LineProps): ReactNode {
  return (
    <li className="line" data-current={line.isCurrent}>
      <span className="arrow" />
      {line.onSelect ? (
        <Choice {...line} />
      ) : (
        <span className="row" title={line.name}>
          {line.icon}
          <span className="clip">{line.name}</span>
        </span>
      )}
      <small className="clip" title={note}>
        {note}
      </small>
    </li>
  );
}

function Choice({ name, icon, isCurrent, onSelect }: LineProps): ReactNode {
  return (
    <button type="button" className="row" title={name} aria-current={isCurrent} onClick={onSelect}>
      {icon}
      <span className="clip">{name}</span>
    </button>
  );
}

/** A list of `li` elements, of which a long one is drawn in parts. */
export function Items({ children, label }: { children: ReactNode[]; label?: string }): ReactNode {
  const [shown, setShown] = useState(ITEMS_AT_A_TIME);
  if (children.length === 0) return <small className="nothing">Empty</small>;
  return (
    <ul className="items" aria-label={label}>
      {children.slice(0, shown)}
      {children.length > shown && (
        <li>
          <Button onClick={() => setShown(shown + ITEMS_AT_A_TIME)}>
            Show more of the other {formatNumber(children.length - shown)}
          </Button>
        </li>
      )}
    </ul>
  );
}
