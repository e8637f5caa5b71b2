/** Each loads the runner utilities of one build of OpenAI Agents. */
export const builds: (() => Promise<unknown>)[];
