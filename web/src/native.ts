// The page of `lakeloom ui`: the engine is the binary's, and the project is a folder on disk.

import { start } from "./start";
import { diskHost } from "./state/disk/host";
import { keepSaving } from "./state/disk/mirror";
import { visit } from "./state/disk/visit";
import { attempt } from "./state/notices";
import { diskParts } from "./views/disk/parts";

start(diskHost, diskParts);
keepSaving();
attempt(visit);
// A server that was started again on the same port gives a new token in the fragment.
for (const event of ["focus", "hashchange"]) addEventListener(event, () => attempt(visit));
