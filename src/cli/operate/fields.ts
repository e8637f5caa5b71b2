// A request's fields as arguments and options. The schema checks them; here they are only read from text.
import { Argument, Option, type Command } from 'commander';
import { z } from 'zod';
import { hyphenated } from '../../commands/command';
import { readJson, readOperationId, readOperationIds, readWholeNumber, readWord } from './readers';

type Parser = (text: string) => unknown;
type Field = z.core.JSONSchema.JSONSchema;

function readerOf(name: string, field: Field): { hint: string; read?: Parser } {
  if (name === 'operationId') return { hint: 'id', read: readOperationId };
  if (name === 'operationIds') return { hint: 'ids', read: readOperationIds };
  if (name === 'result') return { hint: 'json', read: readJson };
  if (field.type === 'integer' || field.type === 'number') return { hint: 'number', read: readWholeNumber };
  if (field.enum) return { hint: hyphenated(name), read: readWord };
  // The only fields that have no single type are durations and dates.
  return { hint: field.type === 'string' ? 'text' : 'time' };
}

export const lowerFirst = (text: string): string => text.charAt(0).toLowerCase() + text.slice(1);

const helpOf = ({ description, enum: choices }: Field): string =>
  [description && lowerFirst(description), choices?.join(', ')].filter(Boolean).join(': ');

interface Layout {
  /** The fields that are arguments. The others are options. */
  arguments: string[];
  /** Fields that the command line does not offer. */
  omitted?: string[];
  /** Fields that are worked out if they are not given, each with what the help says of that. */
  defaulted?: Record<string, string>;
}

export function addFields(command: Command, schema: z.ZodObject, layout: Layout): Command {
  const { properties = {}, required = [] } = z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
  const fields = properties as Record<string, Field>;
  const isNeeded = (name: string): boolean => required.includes(name) && layout.defaulted?.[name] === undefined;

  for (const name of layout.arguments) {
    const field = fields[name] as Field;
    const label = hyphenated(name) + (field.type === 'array' ? '...' : '');
    const argument = new Argument(isNeeded(name) ? `<${label}>` : `[${label}]`, helpOf(field));
    const { read } = readerOf(name, field);
    command.addArgument(read ? argument.argParser(read) : argument);
  }
  for (const [name, field] of Object.entries(fields)) {
    if (layout.arguments.includes(name) || layout.omitted?.includes(name)) continue;
    const { hint, read } = readerOf(name, field);
    const flags = `--${hyphenated(name)}${field.type === 'boolean' ? '' : ` <${hint}>`}`;
    const help = helpOf(field) + (layout.defaulted?.[name] ?? '');
    const option = new Option(flags, help).makeOptionMandatory(isNeeded(name));
    command.addOption(read ? option.argParser(read) : option);
  }
  return command;
}
