import { X } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import type { SetupPlan } from "../engine/protocol";
import { stillMissing, tablesOf } from "../project/copy";
import { LESSON_FILE, SETUP_FILE } from "../project/files";
import { NOTHING_MISSING } from "../project/project";
import { hasFile } from "../state/listing";
import { describeMissing, supplyMissingFiles } from "../state/missing";
import { attempt } from "../state/notices";
import { executeScript, setUp } from "../state/running";
import { landNextWave, planSetup } from "../state/setup";
import { updateProject, useStore } from "../state/store";
import { chooseFiles } from "../ui/chooseFiles";
import { Button, IconButton, type Tone } from "../ui/controls";
import { useParts } from "./parts";
import { SetupDialog } from "./SetupDialog";

/** What stays true of the project until the user does something about it. */
export function Banners(): ReactNode {
  return (
    <>
      <NotSaved />
      <FromLink />
      <Incomplete />
      <StoppedSetup />
      <FoundProject />
    </>
  );
}

function Banner({
  tone,
  text,
  children,
}: {
  tone: Tone;
  text: string;
  children?: ReactNode;
}): ReactNode {
  return (
    <div className="banner callout row" data-tone={tone} role={tone === "red" ? "alert" : "note"}>
      <span className="spacer">{text}</span>
      {children}
    </div>
  );
}

function NotSaved(): ReactNode {
  const { Rescue } = useParts();
  const saving = useStore((state) => state.saving);
  if (saving.state !== "failed") return null;
  return (
    <Banner tone="red" text={saving.reason}>
      <Rescue />
    </Banner>
  );
}

function FromLink(): ReactNode {
  const isShown = useStore((state) => !state.project.trusted && !state.embedded);
  const hasTables = useStore((state) => isShown && tablesOf(state.files).size > 0);
  if (!isShown) return null;
  const text =
    "This project came from a link, and the copy is now yours. None of it runs until you press Run";
  if (!hasTables) return <Banner tone="accent" text={`${text}.`} />;
  return (
    <Banner tone="accent" text={`${text}, or load its code to see the tables that came with it.`}>
      <Button onClick={() => void setUp()}>Load code and tables</Button>
    </Banner>
  );
}

function Incomplete(): ReactNode {
  const project = useStore((state) => state.project);
  const files = useStore((state) => state.files);
  const missing = stillMissing({ project, files });
  const lacks = describeMissing(missing);
  if (lacks.length === 0) return null;

  const supply = async (): Promise<void> => {
    const chosen = await chooseFiles({ multiple: true });
    if (chosen.length > 0) await supplyMissingFiles(chosen);
  };
  return (
    <Banner tone="amber" text={["This is not a whole copy.", ...lacks].join(" ")}>
      {missing.files.length > 0 && (
        <Button onClick={() => attempt(supply)}>Add the missing files…</Button>
      )}
      <IconButton
        icon={X}
        label="Dismiss"
        onClick={() => updateProject({ missing: NOTHING_MISSING })}
      />
    </Banner>
  );
}

function StoppedSetup(): ReactNode {
  const isShown = useStore((state) => state.project.setupStopped && hasFile(state, SETUP_FILE));
  const working = useStore((state) => state.activity.state === "working");
  if (!isShown) return null;
  return (
    <Banner
      tone="amber"
      text={`${SETUP_FILE} was stopped before its end. It will not start by itself.`}
    >
      <Button aria-disabled={working} onClick={() => void executeScript(SETUP_FILE)}>
        Execute {SETUP_FILE}
      </Button>
      <IconButton icon={X} label="Dismiss" onClick={() => updateProject({ setupStopped: false })} />
    </Banner>
  );
}

/** Offers the set-up of a project from a platform, and after that its later waves of files. */
function FoundProject(): ReactNode {
  const plan = useSetupPlan();
  const working = useStore((state) => state.activity.state === "working");
  const [shownPlan, showPlan] = useState<SetupPlan | null>(null);
  if (shownPlan) return <SetupDialog first={shownPlan} onClose={() => showPlan(null)} />;
  if (plan?.steps.length) {
    return (
      <Banner tone="accent" text="The pipeline lacks things that this project can supply.">
        <Button disabled={working} onClick={() => showPlan(plan)}>
          See the plan
        </Button>
      </Banner>
    );
  }
  if (!plan?.has_later_waves) return null;
  return (
    <Banner tone="accent" text="This project has files that arrive later.">
      <Button aria-disabled={working} onClick={() => void landNextWave()}>
        Land the next files
      </Button>
    </Banner>
  );
}

/** It is made anew whenever tables may have changed. A lesson has its own steps. */
function useSetupPlan(): SetupPlan | null {
  const session = useStore((state) => state.session);
  const revision = useStore((state) => state.revision);
  const isWanted = useStore(
    (state) => state.project.trusted && !state.project.needsSetup && !hasFile(state, LESSON_FILE),
  );
  const [found, setFound] = useState<{ session: number; plan: SetupPlan | null }>();
  useEffect(() => {
    if (!isWanted || revision === 0) return;
    // The user has not asked for this, and so is not told if it is stopped.
    planSetup().then(
      (plan) => setFound({ session, plan }),
      () => null,
    );
  }, [isWanted, session, revision]);
  return isWanted && found?.session === session ? found.plan : null;
}
