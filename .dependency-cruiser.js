// Which files may import which. Imports of types count too.

/** Imports run from each of these to those after it, and never back. */
const LAYERS = ['scripts/', 'cli/', 'index\\.ts', 'api/', 'workers/', 'activities/', 'lib/searches/'];

const rule = (name, comment, from, to) => ({ name, comment, severity: 'error', from, to });
const anyOf = (paths) => `^(${paths.join('|')})`;

const direction = 'Imports run one way: cli → api → workers → activities → lib/searches → the rest of lib.';
const oneWay = [...LAYERS, '(lib/(?!searches/)|server/)']
  .map((layer, index) => rule('one-way', direction, { path: `^${layer}` }, { path: anyOf(LAYERS.slice(0, index)) }))
  .slice(1);

export default {
  forbidden: [
    rule('no-cycles', 'Move what both files need into a third.', {}, { circular: true }),
    rule('no-unresolved', 'The other rules cannot see this import.', {}, { couldNotResolve: true }),
    ...oneWay,
    rule(
      'cli-through-api',
      'A command does its work through api.',
      { path: '^cli/' },
      { path: anyOf(['workers/', 'activities/', 'workflows/', 'server/']) },
    ),
    rule(
      'lib-without-temporal',
      'lib never imports Temporal.',
      { path: '^lib/' },
      { path: '@temporalio/|^(workflows|server)/' },
    ),
    rule(
      'coevo-one-interface',
      'coevo knows a problem only through problem.ts.',
      { path: '^lib/coevo/' },
      { path: '^lib/(equations|programs)/' },
    ),
    rule(
      'workflows-replay',
      'Workflows must replay, so they import only types and pure code.',
      { path: anyOf(['workflows/', 'lib/progress\\.ts']) },
      { pathNot: '^(workflows/|lib/progress\\.ts)|@temporalio/workflow/', dependencyTypesNot: ['type-only'] },
    ),
  ],
  options: {
    tsPreCompilationDeps: true,
    doNotFollow: { path: 'node_modules' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'require', 'node', 'default'] },
    skipAnalysisNotInRules: true,
  },
};
