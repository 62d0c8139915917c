import { ArrowLeft, ArrowRight, Check, RotateCcw } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import { type Lesson, parseLesson } from "../../lesson/lesson";
import { tutorialOf, tutorials } from "../../lesson/tutorials";
import { decode } from "../../project/files";
import { goToStep } from "../../state/learning";
import { messageOf } from "../../state/notices";
import { linkTo } from "../../state/route";
import { useStore } from "../../state/store";
import { Button, Callout, IconButton, Scroll } from "../../ui/controls";
import { Markdown } from "../../ui/Markdown";
import { ResetDialog } from "../browser/ResetDialog";
import { LanguageSwitch } from "./LanguageSwitch";
import { StepView } from "./StepView";
import "./Lesson.css";

export function LessonTab({ source }: { source: Uint8Array }): ReactNode {
  const lesson = useMemo(() => {
    try {
      return parseLesson(decode(source) ?? "");
    } catch (error) {
      return messageOf(error);
    }
  }, [source]);
  if (typeof lesson !== "string") return <LessonView lesson={lesson} />;
  return (
    <div className="padded">
      <Callout tone="red">lesson.md cannot be read. {lesson}</Callout>
    </div>
  );
}

function LessonView({ lesson: { title, introduction, steps } }: { lesson: Lesson }): ReactNode {
  const progress = useStore((state) => state.project.progress);
  const [resetting, setResetting] = useState(false);
  const current = Math.min(progress.step, steps.length - 1);
  const step = steps[current];
  const isPassed = (index: number): boolean => progress.stepsPassed.includes(index);
  const advance = (): void => goToStep(current + 1);

  return (
    <>
      <Scroll key={current} label="Lesson text">
        <div className="lesson stack padded">
          <h2>{title}</h2>
          <LanguageSwitch />
          {current === 0 && (
            <div className="muted">
              <Markdown>{introduction}</Markdown>
            </div>
          )}
          <ol className="steps" aria-label="Steps">
            {steps.map((each, index) => (
              <li key={index}>
                <button
                  type="button"
                  title={each.title}
                  aria-label={`Step ${index + 1}${isPassed(index) ? ", passed" : ""}`}
                  aria-current={index === current && "step"}
                  data-passed={isPassed(index)}
                  onClick={() => goToStep(index)}
                >
                  {isPassed(index) ? <Check /> : index + 1}
                </button>
              </li>
            ))}
          </ol>
          {step && <StepView step={step} index={current} />}
          {steps.every((each, index) => !each.check || isPassed(index)) &&
            current === steps.length - 1 && <Finished />}
        </div>
      </Scroll>
      <div className="lesson-footer row">
        <Button icon={RotateCcw} onClick={() => setResetting(true)}>
          Reset
        </Button>
        <span className="spacer" />
        <IconButton
          icon={ArrowLeft}
          label="Previous step"
          disabled={current === 0}
          onClick={() => goToStep(current - 1)}
        />
        {current < steps.length - 1 && (
          <Button primary={isPassed(current)} onClick={advance}>
            Next step <ArrowRight />
          </Button>
        )}
      </div>
      {resetting && <ResetDialog onClose={() => setResetting(false)} />}
    </>
  );
}

function Finished(): ReactNode {
  const id = useStore((state) => state.project.id);
  const course = tutorials(tutorialOf(id)?.python);
  const next = course.find((_, index) => course[index - 1]?.projectId === id);
  return (
    <Callout tone="accent">
      <strong>You have finished this lesson.</strong>{" "}
      {next && (
        <>
          Next: <a href={linkTo({ example: next.name, python: next.python })}>{next.title}</a>
        </>
      )}
    </Callout>
  );
}
