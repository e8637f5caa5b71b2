// Loaded before Temporal's SDK, which is an optional peer, to say how to install it.
try {
  require('@temporalio/workflow'); // eslint-disable-line @typescript-eslint/no-require-imports, no-restricted-globals
} catch (cause) {
  const parts = ['activity', 'client', 'testing', 'worker', 'workflow'];
  const command = `npm install ${parts.map((part) => `@temporalio/${part}`).join(' ')}`;
  throw new Error(`onceward/workflow needs @temporalio/workflow, which did not load. Run: ${command}`, { cause });
}
