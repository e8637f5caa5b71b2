import { Command, CommanderError } from 'commander';
import { addOperate } from '../../src/cli/operate';

/** Runs an operator command in this process, which is ten times quicker than starting one. */
export async function operate(env: Record<string, string>, args: string[]) {
  // A worker of Jest keeps one exit code for all its test files.
  process.exitCode = undefined;
  const output = { stdout: '', stderr: '' };
  const spies = [
    jest.spyOn(console, 'log').mockImplementation((line) => void (output.stdout += `${line}\n`)),
    jest.spyOn(console, 'error').mockImplementation((line) => void (output.stderr += `${line}\n`)),
    jest.spyOn(process, 'exit').mockImplementation((code) => {
      throw new CommanderError(Number(code), 'exit', 'The command exited');
    }),
    jest.replaceProperty(process, 'env', { ...env }),
  ];
  const program = new Command().configureOutput({ writeErr: (text) => void (output.stderr += text) });
  addOperate(program);
  try {
    await program.parseAsync(args, { from: 'user' });
    return { code: process.exitCode ?? 0, ...output };
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    return { code: error.exitCode, ...output };
  } finally {
    for (const spy of spies) void ('mockRestore' in spy ? spy.mockRestore() : spy.restore());
    process.exitCode = undefined;
  }
}
