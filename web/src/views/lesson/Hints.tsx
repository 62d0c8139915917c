import { Lightbulb } from "lucide-react";
import { type ReactNode, useRef } from "react";
import { flushSync } from "react-dom";
import { type Step, solutionFiles } from "../../lesson/lesson";
import { decode } from "../../project/files";
import { useStore } from "../../state/store";
import { Button } from "../../ui/controls";
import { Markdown } from "../../ui/Markdown";

interface Props {
  step: Step;
  /** The solution counts as the last hint. */
  shown: number;
  onShow: (count: number) => void;
}

/** The hints one at a time, and then the solution. */
export function Hints({ step, shown, onShow }: Props): ReactNode {
  const { hints, solution } = step;
  const count = hints.length + (solution === null ? 0 : 1);
  const list = useRef<HTMLDivElement>(null);
  if (count === 0) return null;

  // The focus brings the new text into sight, and has somewhere to be once the button is gone.
  const showNext = (): void => {
    flushSync(() => onShow(shown + 1));
    list.current?.querySelectorAll("section")[shown]?.focus();
  };
  return (
    <div ref={list} className="hints stack">
      {hints.slice(0, shown).map((hint, index) => (
        <Help key={index} title={`Hint ${index + 1}`} text={hint} />
      ))}
      {solution !== null && shown >= count && (
        <Help title="Solution" text={solution}>
          {solutionFiles(step).map((path) => (
            <Listing key={path} path={path} />
          ))}
        </Help>
      )}
      {shown < count && (
        <Button icon={Lightbulb} onClick={showNext}>
          {shown < hints.length ? `Show hint ${shown + 1} of ${hints.length}` : "Show the solution"}
        </Button>
      )}
    </div>
  );
}

function Help({
  title,
  text,
  children,
}: {
  title: string;
  text: string;
  children?: ReactNode;
}): ReactNode {
  return (
    <section className="callout" data-tone="violet" aria-label={title} tabIndex={-1}>
      <strong className="toned">{title}</strong>
      <div className="prose stack">
        <Markdown>{text}</Markdown>
        {children}
      </div>
    </section>
  );
}

function Listing({ path }: { path: string }): ReactNode {
  const bytes = useStore((state) => state.files.get(path));
  const text = bytes && decode(bytes);
  if (!text) return null;
  return (
    <pre>
      <code>{text}</code>
    </pre>
  );
}
