import {
  acceptCompletion,
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
  currentCompletions,
  selectedCompletionIndex,
  setSelectedCompletion,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import {
  HighlightStyle,
  bracketMatching,
  indentOnInput,
  syntaxHighlighting,
} from "@codemirror/language";
import { lintKeymap } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import type { Extension } from "@codemirror/state";
import { EditorView, highlightActiveLine, keymap, lineNumbers, tooltips } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const colours = HighlightStyle.define([
  { tag: tags.keyword, color: "var(--violet)" },
  { tag: [tags.typeName, tags.propertyName], color: "var(--accent)" },
  { tag: [tags.meta, tags.function(tags.definition(tags.variableName))], color: "var(--blue)" },
  { tag: tags.string, color: "var(--green)" },
  { tag: [tags.number, tags.bool, tags.null], color: "var(--amber)" },
  { tag: tags.comment, color: "var(--muted)" },
]);

const theme = EditorView.theme({
  "&": { height: "100%", fontSize: "13px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", fontVariantLigatures: "none", lineHeight: "1.55" },
  ".cm-content": { padding: "8px 0", caretColor: "var(--text)" },
  // The rest of a wrapped line is indented, so that it does not look like a new one.
  ".cm-lineWrapping .cm-line": { paddingLeft: "calc(4ch + 6px)", textIndent: "-4ch" },
  ".cm-gutters": { border: "0", background: "var(--surface)", color: "var(--muted)" },
  ".cm-lineNumbers .cm-gutterElement": { padding: "0 6px 0 10px", fontSize: "12px" },
  ".cm-activeLine": { background: "none" },
  "&.cm-focused .cm-activeLine": {
    background: "color-mix(in srgb, var(--accent) 7%, transparent)",
  },
  ".cm-panels": { borderColor: "var(--line)", background: "var(--sunken)", color: "var(--text)" },
  ".cm-button, .cm-textfield": { background: "var(--surface)", fontSize: "12px" },
  ".cm-tooltip": {
    maxWidth: "min(520px, 96vw)",
    overflow: "hidden",
    border: "1px solid var(--line)",
    borderRadius: "8px",
    background: "var(--surface)",
    boxShadow: "var(--shadow)",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { fontFamily: "var(--mono)" },
  ".cm-tooltip-autocomplete ul li[aria-selected]": {
    background: "var(--accent)",
    color: "var(--on-accent)",
  },
  ".cm-diagnostic": { padding: "6px 10px" },
  ".cm-diagnosticAction": {
    display: "block",
    margin: "6px 0 2px",
    padding: "3px 10px",
    borderRadius: "6px",
    background: "var(--accent)",
    color: "var(--on-accent)",
  },
});

function acceptPickedOrFirst(view: EditorView): boolean {
  if (currentCompletions(view.state).length === 0) return false;
  if (selectedCompletionIndex(view.state) === null)
    view.dispatch({ effects: setSelectedCompletion(0) });
  return acceptCompletion(view);
}

/** Tab only accepts a completion, and otherwise leaves the editor, so the keyboard is never trapped. */
export const editorSetup: Extension = [
  lineNumbers(),
  highlightActiveLine(),
  history(),
  indentOnInput(),
  bracketMatching(),
  closeBrackets(),
  // Enter takes the selected completion, so none is selected until the user picks one.
  autocompletion({ selectOnOpen: false }),
  tooltips({ parent: document.body }),
  syntaxHighlighting(colours),
  theme,
  keymap.of([
    { key: "Tab", run: acceptPickedOrFirst },
    ...closeBracketsKeymap,
    ...defaultKeymap.filter(({ key }) => key !== "Mod-Enter"),
    ...historyKeymap,
    ...searchKeymap,
    ...lintKeymap,
  ]),
];
