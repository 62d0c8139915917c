import { Check, Eye, FilePlus2, Play, SquareTerminal } from "lucide-react";
import { type ReactNode, useId } from "react";
import { type Command, describeCommand, detailOf } from "../../lesson/commands";
import { type Step, hasCheck, solutionFiles } from "../../lesson/lesson";
import { areActionsDone, isDone, nextAction } from "../../lesson/path";
import { pressAction, showResult } from "../../state/learning";
import { stepsOf, updateStudy } from "../../state/lesson";
import { attempt } from "../../state/notices";
import { useReplay } from "../../state/replay";
import { useStore } from "../../state/store";
import { Button } from "../../ui/controls";
import { Markdown } from "../../ui/Markdown";
import { Hints } from "./Hints";
import { QuestionView } from "./QuestionView";
import { StepCheck } from "./StepCheck";
import { WayBack } from "./WayBack";

const ICONS = { copy: FilePlus2, run: Play, exec: SquareTerminal, sql: SquareTerminal };

export function StepView({ step, index }: { step: Step; index: number }): ReactNode {
  const { progress, study, trusted } = useStore((state) => state.project);
  const steps = useStore(stepsOf);
  const { answer, hintsShown = 0 } = study?.[index] ?? {};
  const isPassed = progress.stepsPassed.includes(index);
  const isRun = areActionsDone(steps, progress, index);
  const hasNothingToRun = step.actions.length === 0 && !hasCheck(step);
  const isSettled = isPassed || isRun || (hasNothingToRun && answer !== undefined);

  const next = nextAction(steps, progress, index);
  // A learner may pass the step by hand, and is then not urged to do it again.
  const isDoneByHand = next === 0 && isPassed;
  const awaitsAnswer = step.question !== null && answer === undefined && !isSettled;
  const isSpoiler = (command: Command): boolean =>
    command.type === "copy" &&
    solutionFiles(step).includes(command.from) &&
    hintsShown <= step.hints.length;
  return (
    <>
      <Markdown>{step.text}</Markdown>
      {step.question && (
        <QuestionView
          question={step.question}
          answer={answer}
          isSettled={isSettled}
          onAnswer={(choice) => updateStudy(index, { answer: choice })}
        />
      )}
      <div className="actions stack" role="group" aria-label="Actions">
        {step.actions.map((command, action) => (
          <Action
            key={action}
            command={command}
            done={isDone(progress, { step: index, action })}
            isNext={action === next && !isDoneByHand && !awaitsAnswer && !isSpoiler(command)}
            onPress={() => attempt(() => pressAction(step, { step: index, action }))}
          />
        ))}
        {step.show && (
          <Button icon={Eye} onClick={() => showResult(step)}>
            Show the result
          </Button>
        )}
      </div>
      {hasCheck(step) && trusted && <StepCheck step={step} isPassed={isPassed} isRun={isRun} />}
      <Hints
        step={step}
        shown={hintsShown}
        onShow={(count) => updateStudy(index, { hintsShown: count })}
      />
      <WayBack step={step} index={index} />
    </>
  );
}

interface ActionProps {
  command: Command;
  done: boolean;
  isNext: boolean;
  onPress: () => void;
}

function Action({ command, done, isNext, onPress }: ActionProps): ReactNode {
  const working = useStore((state) => state.activity.state === "working");
  const replaying = useReplay(({ replay }) => replay !== null);
  const detailId = useId();
  const detail = detailOf(command);
  // Repeating a script would insert its rows twice, and the checks could then never pass.
  const isSpent = done && (command.type === "exec" || command.type === "sql");
  const blocked = working || replaying || isSpent;
  return (
    <>
      <Button
        icon={done ? Check : ICONS[command.type]}
        primary={isNext}
        title={command.text}
        aria-describedby={detail === null ? undefined : detailId}
        aria-disabled={blocked}
        data-done={done}
        onClick={() => blocked || onPress()}
      >
        <span className="clip">{describeCommand(command)}</span>
      </Button>
      {detail !== null && (
        <code id={detailId} className="command">
          {detail.split(/(?<= )(?=--)/).map((part, index) => (
            <span key={index}>{part}</span>
          ))}
        </code>
      )}
    </>
  );
}
