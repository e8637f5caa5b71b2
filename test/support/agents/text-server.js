// An MCP server that works on text, so that no number is rounded and nothing is too deep. It adds each call to the file
// RECEIVED. The argument `reply` is the text of a call's `structuredContent`, and `repeat` is [text, times] for a large one.
const { appendFileSync } = require('node:fs');
const { createInterface } = require('node:readline');

const TOOLS = `{"tools":[
  {"name":"save","inputSchema":{"type":"object","properties":{"id":{"type":"integer","maximum":18446744073709551615}}}},
  {"name":"look","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}},
  {"name":"delete","inputSchema":{"type":"object"},"annotations":{"idempotentHint":true}}]}`;

function resultOf({ method, params }) {
  if (method === 'tools/list') return TOOLS;
  if (method === 'initialize') {
    const serverInfo = { name: 'text', version: '1' };
    return JSON.stringify({ protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo });
  }
  const { reply = '0', repeat, isError = false } = params.arguments;
  const value = repeat ? reply.replace('*', repeat[0].repeat(repeat[1])) : reply;
  return `{"content":[{"type":"text","text":"${isError ? 'Timed out' : 'Done'}"}],"structuredContent":{"value":${value}},"isError":${isError}}`;
}

/** The response to a message, over several lines, if it needs one. */
function respond(text, note) {
  const message = JSON.parse(text);
  if (message.id === undefined) return undefined;
  if (message.method === 'tools/call') note(text);
  const [, id] = /^{"jsonrpc":"2.0","id":([^,]+)/.exec(text);
  return `{"result":${resultOf(message)},\n"jsonrpc":"2.0","id":${id}}`;
}

module.exports = { respond };

if (require.main === module) {
  console.log('Listening, which is no JSON');
  createInterface({ input: process.stdin }).on('line', (line) => {
    const response = respond(line, (call) => appendFileSync(process.env.RECEIVED, `${call}\n`));
    if (response) console.log(response.replaceAll('\n', ''));
  });
}
