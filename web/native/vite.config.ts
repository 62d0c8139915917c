import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

/** The page that `lakeloom ui` serves. Its entry imports no wasm, Pyodide or examples. */
export default defineConfig({
  root: import.meta.dirname,
  build: {
    outDir: "../dist-native",
    emptyOutDir: true,
    chunkSizeWarningLimit: 2000,
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
  plugins: [react()],
});
