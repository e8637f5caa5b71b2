import type { Answer } from '../../commands/answer';
import { COMMANDS } from '../../commands';
import { runCommandAs } from '../run-command';
import { Problem, toProblem } from '../problem';
import type { Exchange, Service } from '../service';

/** What came of a form. */
interface Submitted extends Answer {
  /** For the page that says that nothing was recorded. */
  httpStatus?: Problem['status'];
}

/** For each command that a page has a button for, the fields that it takes from the form. */
export type Buttons = Record<string, Record<string, unknown>>;

export const toNumber = (text?: string): number | undefined => (text === undefined ? undefined : Number(text));

/** Gives the command of the button that was pressed. A refusal is returned as an answer; only a server's failure is thrown. */
export async function submit(
  { client, logger }: Service,
  c: Exchange,
  buttons: Buttons,
  command?: string,
): Promise<Submitted> {
  const spec = COMMANDS.find(({ name }) => name === command);
  const fields = spec && buttons[spec.name];
  if (!spec || !fields) throw new Problem(400, 'The form named no command, so nothing was recorded.');
  try {
    return await runCommandAs(client, c.var.token, spec, fields);
  } catch (error) {
    const problem = toProblem(error, logger);
    if (problem.status >= 500) throw problem;
    return { change: 'none', attention: true, message: problem.message, httpStatus: problem.status };
  }
}
