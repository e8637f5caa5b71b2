import { z } from 'zod';
import { InputSchema } from '../../agents/turns/schema';
import type { Action } from '../../domain/action/definition';
import * as answers from './answers';
import { route, type Route } from './route';

function describe({ name, description, input, output }: Action): z.output<typeof answers.action> {
  const inputSchema = InputSchema.of(input).root;
  return { name, description, inputSchema, outputSchema: output && z.toJSONSchema(output, { unrepresentable: 'any' }) };
}

export const actionRoutes: Route[] = [
  route({
    name: 'listActions',
    method: 'get',
    path: '/v1/actions',
    summary: 'List the actions with their JSON Schemas',
    answer: z.object({ actions: z.array(answers.action) }),
    answerTo: async ({ actions }) => ({ actions: [...actions.values()].map(describe) }),
  }),
];
