// `onceward/mcp`: for the author of an MCP server. It loads neither of the MCP SDKs.
export { protect, type ProtectOptions } from './protect/protect';
