import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    // Node 18 is the oldest that the tests run on.
    languageOptions: { ecmaVersion: 2022, globals: globals.nodeBuiltin },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" },
  },
];
