import type { ReactNode } from "react";
import "./Toggle.css";

interface Props<Option> {
  label: string;
  options: readonly Option[];
  chosen: Option;
  onChoose: (option: Option) => void;
}

/** A few joined buttons, of which one is pressed. */
export function Toggle<Option extends string>({
  label,
  options,
  chosen,
  onChoose,
}: Props<Option>): ReactNode {
  return (
    <div className="toggle" role="group" aria-label={label}>
      {options.map((option) => (
        <button
          key={option}
          type="button"
          aria-pressed={option === chosen}
          onClick={() => onChoose(option)}
        >
          {option}
        </button>
      ))}
    </div>
  );
}
