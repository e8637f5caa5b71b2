// The MCP server behind the proxy.
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { mcpServer } from './mcp-server.js';

serveStdio(mcpServer);
