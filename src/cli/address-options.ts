import { InvalidArgumentError, Option } from 'commander';

export const DEFAULT_PORT = 8080;

export function portOption(description: string): Option {
  return new Option('-p, --port <number>', description).argParser(readPort);
}

export function readPort(text: string): number {
  if (!/^\d+$/.test(text.trim()) || Number(text) > 65_535) throw new InvalidArgumentError('Expected 0 to 65535.');
  return Number(text);
}

export function readHost(text: string): string {
  // An unset shell variable gives an empty address, which Node would take to mean every interface.
  if (text.trim() === '') throw new InvalidArgumentError('Expected an address, such as 0.0.0.0.');
  return text.trim();
}
