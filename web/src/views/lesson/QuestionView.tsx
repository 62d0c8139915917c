import { Check, X } from "lucide-react";
import { type ReactNode, useId } from "react";
import type { Question } from "../../lesson/asides";
import { Markdown } from "../../ui/Markdown";
import { Choice } from "../Choice";

interface Props {
  question: Question;
  answer: number | undefined;
  /** Whether the step has been run, which gives the answer away. */
  isSettled: boolean;
  onAnswer: (choice: number) => void;
}

/** A prediction. It can be changed until the step is run, and is judged only then. */
export function QuestionView({ question, answer, isSettled, onAnswer }: Props): ReactNode {
  const promptId = useId();
  const chosen = answer === undefined ? undefined : question.choices[answer];
  let tone = "accent";
  if (isSettled && chosen) tone = chosen.isRight ? "green" : "amber";
  return (
    <div className="question callout stack" data-tone={tone}>
      <div id={promptId}>
        <strong className="toned">{isSettled ? "Question" : "Before you run it"}</strong>
        <Markdown>{question.prompt}</Markdown>
      </div>
      {!isSettled && (
        <div className="stack" role="radiogroup" aria-labelledby={promptId}>
          {question.choices.map(({ text }, index) => (
            <Choice key={index} checked={index === answer} onChoose={() => onAnswer(index)}>
              <Markdown>{text}</Markdown>
            </Choice>
          ))}
        </div>
      )}
      <div className="stack" aria-live="polite">
        {isSettled && <Judgement question={question} chosen={chosen} />}
        {!isSettled && chosen && <small>Now do the step, and see.</small>}
      </div>
    </div>
  );
}

function Judgement({
  question: { choices, explanation },
  chosen,
}: {
  question: Question;
  chosen: Question["choices"][number] | undefined;
}): ReactNode {
  const shown = choices.filter((choice) => choice.isRight || choice === chosen);
  return (
    <>
      {shown.map(({ text, isRight }, index) => (
        <div key={index} className="choice" data-tone={isRight ? "green" : "red"}>
          {isRight ? (
            <Check className="toned" role="img" aria-label="Right:" />
          ) : (
            <X className="toned" role="img" aria-label="Wrong:" />
          )}
          <Markdown>{text}</Markdown>
        </div>
      ))}
      {chosen && (
        <strong className="toned">
          {chosen.isRight ? "You were right." : "Not what you expected."}
        </strong>
      )}
      {explanation && <Markdown>{explanation}</Markdown>}
    </>
  );
}
