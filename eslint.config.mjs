import { createRequire } from 'node:module';

const require = createRequire(new URL('tests/js/', import.meta.url));
const js = require('@eslint/js');
const globals = require('globals');
const typescript = require('typescript-eslint');

export default typescript.config(
  js.configs.recommended,
  { languageOptions: { globals: globals.node }, rules: { eqeqeq: ['error', 'always', { null: 'ignore' }] } },
  {
    files: ['**/*.{ts,tsx,mts}'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { project: ['tsconfig.json', 'example/tsconfig.json'] } },
  },
  {
    files: ['tests/js/app/*.test.js'],
    languageOptions: {
      globals: globals.jest,
      parser: typescript.parser,
      parserOptions: { ecmaFeatures: { jsx: true } },
    },
  },
);
