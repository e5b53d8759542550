import typescript from "typescript-eslint";

export default [
  { ignores: ["src/api.ts"] },
  ...typescript.configs.strict,
  {
    rules: {
      eqeqeq: "error",
      "no-restricted-syntax": [
        "error",
        {
          selector: ":matches(Identifier, JSXIdentifier)[name=/(inner|outer|Adjacent)HTML$/i]",
          message: "Only markdown.tsx makes elements from text, through the sanitizer.",
        },
      ],
    },
  },
];
