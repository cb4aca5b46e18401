// For the pages' scripts: npx eslint@9 mmpca
const BROWSER = [
  'addEventListener', 'atob', 'Blob', 'cancelAnimationFrame', 'CompressionStream',
  'DecompressionStream', 'devicePixelRatio', 'document', 'ImageData', 'navigator', 'OffscreenCanvas',
  'requestAnimationFrame', 'ResizeObserver', 'Response', 'TextEncoder', 'URL',
];
const RULES = [
  'eqeqeq', 'no-const-assign', 'no-dupe-class-members', 'no-dupe-keys', 'no-eval', 'no-redeclare',
  'no-self-assign', 'no-shadow', 'no-this-before-super', 'no-undef', 'no-unreachable',
  'no-unused-vars', 'no-var', 'prefer-const', 'semi', 'use-isnan',
];

export default [{
  files: ['mmpca/**/*.js'],
  languageOptions: {
    sourceType: 'script',
    globals: Object.fromEntries(BROWSER.map((name) => [name, 'readonly'])),
  },
  rules: {
    ...Object.fromEntries(RULES.map((name) => [name, 'error'])),
    'max-len': ['error', 110],
  },
}];
