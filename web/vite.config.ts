import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  plugins: [react()],
  build: {
    outDir: "../src/butfor/server/api/static",
    emptyOutDir: true,
    target: ["chrome123", "firefox135", "safari18.4"],
    // The server's content security policy allows fonts only as files.
    assetsInlineLimit: 0,
    license: { fileName: "licenses.txt" },
    chunkSizeWarningLimit: 900,
    // The build is committed. Libraries get a file of their own, which seldom changes.
    rolldownOptions: { output: { codeSplitting: { groups: [{ name: "libraries", test: /node_modules/ }] } } },
  },
  server: { proxy: { "/api": { target: "http://127.0.0.1:4318" } } },
});
