import { constants, runInThisContext } from 'node:vm';

/** The process itself. Jest gives each file a copy, which a package that is loaded below does not see. */
export const realProcess: NodeJS.Process = runInThisContext('process');

/** Loads a package as Node would. Jest's own loader cannot read one that needs ES modules. */
export const importUnsandboxed: <Module>(name: string) => Promise<Module> = runInThisContext('(name) => import(name)', {
  importModuleDynamically: constants.USE_MAIN_CONTEXT_DEFAULT_LOADER,
});
