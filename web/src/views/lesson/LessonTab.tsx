import { ArrowLeft, ArrowRight, Check, RotateCcw } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { type Lesson, type Step, hasCheck } from "../../lesson/lesson";
import { currentStep } from "../../lesson/path";
import { tutorialOf, tutorials } from "../../lesson/tutorials";
import { lessonId, useCourse } from "../../state/browser/course";
import { routeTo } from "../../state/browser/finding";
import { goToStep } from "../../state/learning";
import { readLesson } from "../../state/lesson";
import { linkTo } from "../../state/route";
import { useStore } from "../../state/store";
import { Button, Callout, IconButton, Scroll } from "../../ui/controls";
import { Markdown } from "../../ui/Markdown";
import { ResetDialog } from "../browser/ResetDialog";
import { LanguageSwitch } from "./LanguageSwitch";
import { StepView } from "./StepView";
import "./Lesson.css";

export function LessonTab({ source }: { source: Uint8Array }): ReactNode {
  const lesson = readLesson(source);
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
  const current = currentStep(steps, progress);
  const step = steps[current];
  const isPassed = (index: number): boolean => progress.stepsPassed.includes(index);
  const isLast = current === steps.length - 1;

  // The control that chose a step is gone or disabled afterwards, so its heading takes the focus.
  const heading = useRef<HTMLHeadingElement>(null);
  const headed = useRef(current);
  useEffect(() => {
    if (headed.current !== current && document.hasFocus())
      heading.current?.focus({ preventScroll: true });
    headed.current = current;
  }, [current]);

  return (
    <>
      <Scroll key={current} label="Lesson text">
        <div className="lesson stack padded">
          <div className="lesson-title">
            <h2>{title}</h2>
            <LanguageSwitch />
          </div>
          {current === 0 && (
            <div className="muted">
              <Markdown>{introduction}</Markdown>
            </div>
          )}
          <StepList steps={steps} current={current} isPassed={isPassed} />
          <h3 ref={heading} tabIndex={-1}>
            {step?.title}
          </h3>
          {step && <StepView step={step} index={current} />}
          {isLast && steps.every((each, index) => !hasCheck(each) || isPassed(index)) && (
            <Finished />
          )}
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
        {!isLast && (
          <Button primary={isPassed(current)} onClick={() => goToStep(current + 1)}>
            Next step <ArrowRight />
          </Button>
        )}
      </div>
      {resetting && <ResetDialog onClose={() => setResetting(false)} />}
    </>
  );
}

interface StepListProps {
  steps: Step[];
  current: number;
  isPassed: (index: number) => boolean;
}

function StepList({ steps, current, isPassed }: StepListProps): ReactNode {
  return (
    <ol className="steps" aria-label="Steps">
      {steps.map(({ title }, index) => (
        <li key={index}>
          <button
            type="button"
            title={title}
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
  );
}

function Finished(): ReactNode {
  const id = useStore((state) => state.project.id);
  const embed = useStore((state) => state.embedded);
  const lessons = useCourse((course) => course.lessons);
  const published = lessons.map(({ name, title }) => ({ projectId: lessonId(name), title }));
  const tutorial = tutorialOf(id);
  const series = tutorial ? tutorials(tutorial.python) : published;
  const next = series.find((_, index) => series[index - 1]?.projectId === id);
  return (
    <Callout tone="accent">
      <strong>You have finished this lesson.</strong>{" "}
      {next && (
        <>
          Next: <a href={linkTo({ ...routeTo(next.projectId), embed })}>{next.title}</a>
        </>
      )}
    </Callout>
  );
}
