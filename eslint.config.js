import js from '@eslint/js';
import globals from 'globals';

const provided = (...names) => Object.fromEntries(names.map(name => [name, 'readonly']));

export default [
  { ignores: ['target/'] },
  js.configs.recommended,
  { rules: { eqeqeq: 'error', 'prefer-const': 'error', 'no-unused-vars': ['error', { argsIgnorePattern: '^_' }] } },
  { files: ['assets/page/**'], languageOptions: { globals: { ...globals.browser, ...provided('attended', 'errandCopied', 'errandRecorded') } } },
  { files: ['assets/sandbox/**'], languageOptions: { globals: provided('native', 'URL', 'URLSearchParams') } },
  { files: ['benches/**', 'tests/**'], languageOptions: { globals: globals.node } },
];
