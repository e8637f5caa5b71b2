/** Each loads one build of OpenAI Agents. Loading `sdk` adds a trace exporter, so load only one that the app has. */
export const builds: { utilities(): Promise<unknown>; sdk(): Promise<unknown> }[];
