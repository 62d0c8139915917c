import js from "@eslint/js";
import reactHooks from "eslint-plugin-react-hooks";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

/** Each layer may import only those before it. */
const LAYERS = ["project", "engine", "sql", "lesson", "state", "ui", "views"];

const layering = LAYERS.slice(0, -1).map((layer, index) => ({
  files: [`src/${layer}/**`],
  rules: {
    "no-restricted-imports": [
      "error",
      { patterns: LAYERS.slice(index + 1).map((above) => `**/${above}/*`) },
    ],
  },
}));

export default defineConfig(
  { ignores: ["wasm", "dist-native", "test-results"] },
  js.configs.recommended,
  {
    files: ["**/*.{ts,tsx}"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
    },
  },
  {
    files: ["src/**"],
    extends: [reactHooks.configs.flat.recommended],
    // That rule serves the React Compiler, which this page does not use.
    rules: { "react-hooks/incompatible-library": "off" },
  },
  layering,
);
