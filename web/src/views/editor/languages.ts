import { indentUnit } from "@codemirror/language";
import type { Extension } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { useEffect, useMemo } from "react";
import { create } from "zustand";
import { sparkSql } from "./sparkSql";

interface Language {
  /** What holds at once. */
  basics: Extension;
  /** Fetches the rest, which a visitor who writes only SQL never needs. */
  fetchGrammar?: () => Promise<Extension>;
}

const PLAIN: Language = { basics: [] };
const MARKDOWN: Language = { basics: EditorView.lineWrapping };
const PYTHON: Language = {
  basics: [indentUnit.of("    "), EditorView.lineWrapping],
  fetchGrammar: async () => (await import("@codemirror/lang-python")).python(),
};
const YAML: Language = {
  basics: [],
  fetchGrammar: async () => (await import("@codemirror/lang-yaml")).yaml(),
};

const LANGUAGES = new Map<string, Language>([
  ["sql", { basics: sparkSql }],
  ["py", PYTHON],
  ["python", PYTHON],
  ["yml", YAML],
  ["yaml", YAML],
  ["md", MARKDOWN],
  ["markdown", MARKDOWN],
]);

/** The grammars that have arrived. */
const useGrammars = create<ReadonlyMap<Language, Extension>>(() => new Map());

/** By a file's extension, or by the language of a notebook's cell. */
export function useLanguage(name: string): Extension {
  const language = LANGUAGES.get(name) ?? PLAIN;
  const grammar = useGrammars((grammars) => grammars.get(language));
  useEffect(() => {
    if (grammar) return;
    // If that fails, the text can still be edited, without its colours.
    keepGrammarOf(language).catch(() => {});
  }, [language, grammar]);
  return useMemo(() => [language.basics, grammar ?? []], [language, grammar]);
}

async function keepGrammarOf(language: Language): Promise<void> {
  const grammar = await language.fetchGrammar?.();
  if (!grammar || useGrammars.getState().has(language)) return;
  useGrammars.setState((grammars) => new Map(grammars).set(language, grammar), true);
}
