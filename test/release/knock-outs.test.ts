// Each safety rule is removed from the source in turn, and its model's search must find the bug.
import * as actions from '../model/admission/checks';
import { knockOuts as ofActions } from '../model/admission/knock-outs';
import * as pairs from '../model/admission/pairs/checks';
import { knockOuts as ofPairs } from '../model/admission/pairs/knock-outs';
import * as tools from '../model/admission/tools/checks';
import { knockOuts as ofTools } from '../model/admission/tools/knock-outs';
import * as operation from '../model/checks';
import * as ending from '../model/ending/checks';
import { knockOuts as ofEnding } from '../model/ending/knock-outs';
import { knockOuts as ofOperation } from '../model/knock-outs';
import * as mcp from '../model/mcp/checks';

describe.each([
  ['one operation', operation, ofOperation],
  ['actions', actions, ofActions],
  ['wrapped tools', tools, ofTools],
  ['pairs of calls', pairs, ofPairs],
  ['how a call ends', ending, ofEnding],
  ['MCP', mcp, mcp.knockOuts],
])('%s', (_, model, knockOuts) => {
  test.each(knockOuts)('the search notices the loss of a rule: $rule', (knockOut) => {
    expect(model.exploreWithout(knockOut).violation?.property).toBe(knockOut.breaks);
  });
});
