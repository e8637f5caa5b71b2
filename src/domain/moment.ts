import { duration } from './duration';

/** A time as people type it, such as `'2026-06-01'`, `'yesterday 14:30'` or `'2h'`; or milliseconds since 1970. */
export type Moment = string | number | Date;

/** The first and last millisecond of what was named: a date is a whole day, and `14:30` a whole minute. */
export interface Span {
  first: number;
  last: number;
}

const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
const LATEST = Date.UTC(9999, 11, 31);

const MONTHS = 'january february march april may june july august september october november december'.split(' ');

// There is no 01/06/2026 among them, because it is another day in each half of the world.
const DATES = [
  /^(?<year>\d{4})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)$/,
  /^(?<day>\d\d?)\.(?<month>\d\d?)\.(?<year>\d{4})$/,
  /^(?<day>\d\d?)(?:st|nd|rd|th|\.)?[ -](?<month>[a-z]{3,})\.?(?:[ -](?<year>\d{4}))?$/,
  /^(?<month>[a-z]{3,})\.? (?<day>\d\d?)(?:st|nd|rd|th)?(?: (?<year>\d{4}))?$/,
];

const TIME = new RegExp(
  String.raw`(?:^| at | |(?<=\d)t)(?<hour>\d\d?)(?::(?<minute>\d\d)(?::(?<second>\d\d)(?<fraction>\.\d+)?)?|(?= ?[ap]m))` +
    String.raw` ?(?<half>[ap]m)? ?(?:z|utc|gmt)?(?:(?<sign>[+-])(?<zoneHour>\d\d?):?(?<zoneMinute>\d\d)?)?$`,
);

const instant = (at: number): Span | undefined => (at >= 0 && at <= LATEST ? { first: at, last: at } : undefined);

/** What a moment names, in UTC unless it has an offset. Nothing is returned of one that is not clear. */
export function readMoment(moment: string | number, now: number): Span | undefined {
  if (typeof moment === 'number') return instant(Math.floor(moment));
  const text = moment
    .toLowerCase()
    .replace(/,\s|\s/g, ' ')
    .replace(/ +/g, ' ')
    .trim();
  if (text === 'now') return instant(now);
  if (/^\d{13}$/.test(text)) return instant(Number(text));

  const ago = duration.safeParse(text.replace(/ ago$/, ''));
  if (ago.success) return instant(Math.max(0, now - ago.data));

  const time = TIME.exec(text);
  if (time) return readTime(text.slice(0, time.index) || 'today', time.groups ?? {}, now);
  const midnight = readDay(text.replace(/ utc$/, ''), now);
  return midnight === undefined ? undefined : { first: midnight, last: midnight + DAY - 1 };
}

function readTime(day: string, parts: Record<string, string | undefined>, now: number): Span | undefined {
  const number = (name: string): number => Number(parts[name] ?? 0);
  const { half, sign } = parts;
  if (number('hour') > (half ? 12 : 23) || number('zoneHour') > 14) return undefined;
  if (['minute', 'second', 'zoneMinute'].some((name) => number(name) > 59)) return undefined;

  const offset = (sign === '-' ? -1 : 1) * (number('zoneHour') * HOUR + number('zoneMinute') * MINUTE);
  const midnight = readDay(day, now + offset);
  if (midnight === undefined) return undefined;

  const hour = half ? (number('hour') % 12) + (half === 'pm' ? 12 : 0) : number('hour');
  const seconds = number('second') + number('fraction');
  const first = midnight + hour * HOUR + number('minute') * MINUTE + Math.round(seconds * 1000) - offset;
  if (parts.fraction) return instant(first);
  return { first, last: first + (parts.second ? 1000 : MINUTE) - 1 };
}

/** The midnight with which the day begins. */
function readDay(text: string, now: number): number | undefined {
  const today = now - (now % DAY);
  if (text === 'today') return today;
  if (text === 'yesterday') return today - DAY;

  const { year, month, day } = DATES.map((form) => form.exec(text)?.groups).find(Boolean) ?? {};
  if (!month) return undefined;
  const monthIndex = /\d/.test(month) ? Number(month) - 1 : MONTHS.findIndex((name) => name.startsWith(month));
  const inYear = (fullYear: number): number => Date.UTC(fullYear, monthIndex, Number(day));

  // With no year it is the latest such day, since the ledger holds only the past.
  const thisYear = new Date(now).getUTCFullYear();
  const midnight = inYear(year ? Number(year) : thisYear - (inYear(thisYear) > today ? 1 : 0));
  // `Date.UTC` takes 31 June for 1 July.
  return new Date(midnight).getUTCMonth() === monthIndex ? midnight : undefined;
}
