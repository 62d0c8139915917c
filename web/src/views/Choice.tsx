import type { ReactNode } from "react";
import "./Choice.css";

interface Props {
  checked: boolean;
  onChoose: () => void;
  children: ReactNode;
}

/** One of a dialog's radio buttons. */
export function Choice({ checked, onChoose, children }: Props): ReactNode {
  return (
    <label className="choice">
      <input type="radio" name="choice" checked={checked} onChange={onChoose} />
      <span>{children}</span>
    </label>
  );
}
