// A POST is not always a write. To miss a read here costs a needless doubt, but to take a write for a read can cost
// a duplicate. So a path that some other API may use for a write needs a second sign.
import type { Purpose, SeenRequest } from './request';

/** All that is given must fit. */
interface Row {
  host?: RegExp;
  path?: RegExp;
  header?: string;
  body?: RegExp;
}

const TELEMETRY: Row[] = [
  { path: /\/v1\/(traces|metrics|logs)$/, body: /^\{"resource(Spans|Metrics|Logs)"|service\.name/ },
  { path: /\/v1\/(traces|metrics|logs)$/, header: 'content-encoding' }, // OTLP, compressed
  { path: /\/v1\/traces\/ingest$/ }, // OpenAI Agents
  { path: /^\/api\/\d+\/envelope\/$/ }, // Sentry
  { path: /^\/v0\.\d\/traces$/ }, // Datadog's agent
  { host: /intake\.(logs\.)?(\w+\.)?datadoghq\.(com|eu)$/ },
  { host: /(^|\.)api\.smith\.langchain\.com$/, path: /\/runs\/(batch|multipart)$/ },
  { path: /^\/api\/public\/ingestion$/ }, // Langfuse
];

const TOKENS: Row[] = [
  { path: /\/(oauth2?|connect|openid-connect)\/(v[\d.]+\/)?(access_)?token\/?$/ },
  { path: /\/token\/?$/, body: /(^|&)grant_type=|"grant_type"/ },
  { path: /\/(log-?in|sign-?in|auth\/token)\/?$/, body: /password|secret|api_?key/i },
  { path: /\/app\/installations\/\d+\/access_tokens$/ }, // GitHub
  { path: /^\/latest\/api\/token$/, header: 'x-aws-ec2-metadata-token-ttl-seconds' },
];

const SEARCHES: Row[] = [
  { path: /(?<!\/saved?([-_]\w+)?)\/search$/ },
  { path: /^(\/[^/]+)?\/_(search|msearch|count|mget)$/ }, // Elasticsearch
  { path: /^(\/1)?\/indexes\/[^/]+\/(query|queries)$/ }, // Algolia
  { path: /^\/v1\/(databases|data_sources)\/[^/]+\/query$/, header: 'notion-version' },
  { path: /^\/crm\/v\d\/objects\/[^/]+\/batch\/read$/ }, // HubSpot
  { path: /\/rest\/api\/\d\/search\/jql$/ }, // Jira
  { host: /\.pinecone\.io$/, path: /^\/query$/ },
  { host: /\.plaid\.com$/, path: /\/(get|list)$/ },
];

const MODELS: Row[] = [
  { path: /\/chat\/completions$/ },
  { path: /\/v\d\/(responses|completions|embeddings|embed|moderations|rerank)$/, body: /"model" ?:/ },
  { host: /^api\.openai\.com$|\.openai\.azure\.com$/, path: /\/(responses|embeddings|moderations)$/ },
  { path: /\/v1\/messages(\/count_tokens)?$/, header: 'anthropic-version' },
  { path: /\/models\/[^/:]+:(generateContent|streamGenerateContent|embedContent|batchEmbedContents|countTokens)$/ },
  { host: /^bedrock-runtime\./, path: /^\/model\/[^/]+\/(invoke|converse)[a-z-]*$/ },
];
/** The model's provider calls these tools itself, and they may write. */
const HOSTED_TOOLS = /"mcp_servers"|"type" ?: ?"mcp"/;

const SLACK_METHOD =
  /^\/api\/(admin|apps|auth|bookmarks|bots|chat|conversations|dnd|emoji|files|pins|reactions|reminders|search|team|usergroups|users|views)\.[\w.]+$/;
const SLACK_READ =
  /\.(list|info|history|replies|members|conversations|lookupByEmail|test|get(Permalink|Presence|UploadURLExternal)?)$|^\/api\/search\.(all|files|messages)$/;

const AWS_READ = /^(Get|BatchGet|List|Describe)[A-Z]|^(Query|Scan|AssumeRole\w*)$/;
/** These take a task from a queue, and send a message. */
const AWS_WRITES_NAMED_GET = new Set(['GetActivityTask', 'GetUserAttributeVerificationCode']);

const GRAPHQL_PATH = /\/graphql(\.json|\/v\d+|\/)?$/;
const GRAPHQL_QUERY = /^\{\s*"query" ?: ?"(\s|\\n)*query\b[\w ]*[({]/;
const MCP_READ = /^(initialize|ping|notifications\/initialized|(tools|prompts|resources)\/list|resources\/read)$/;

const WITH_VERDICT: Row[] = [
  { path: GRAPHQL_PATH },
  { body: /^\{\s*"query" ?: ?"(\s|\\n)*mutation\b/ },
  { body: /"jsonrpc" ?: ?"2\.0"/ },
  { path: SLACK_METHOD },
  { host: /^slack\.com$/, path: /^\/api\// },
  { path: /^\/sql$/, header: 'neon-connection-string' },
  { path: /^\/v[23]\/pipeline$/, body: /"requests"/ }, // libSQL
  { path: /\/d1\/database\/[^/]+\/(query|raw)$/ },
  { path: /^\/psdb\.\w+\.Database\/Execute$/ }, // PlanetScale
];

/** Most writes fit no row's path, which one test shows sooner than thirty. */
const LISTED_PATH = new RegExp(
  [TELEMETRY, TOKENS, SEARCHES, MODELS, WITH_VERDICT]
    .flat()
    .flatMap(({ path }) => path?.source ?? [])
    .join('|'),
);

export function purposeOf(request: SeenRequest): Purpose {
  if (isTelemetry(request)) return 'telemetry';
  // A PUT to /search or a DELETE of /oauth/token changes something. The one PUT among the tokens has its own header.
  const mayRead = request.method === 'POST' || 'x-aws-ec2-metadata-token-ttl-seconds' in request.headers;
  if (mayRead && onlyReads(request)) return 'read';
  return fits(WITH_VERDICT, request) ? 'write_with_verdict' : 'write';
}

function isTelemetry(request: SeenRequest): boolean {
  return request.method !== 'DELETE' && fits(TELEMETRY, request);
}

function onlyReads(request: SeenRequest): boolean {
  const { url, body } = request;
  if (fits(MODELS, request)) return !HOSTED_TOOLS.test(body.text);
  if (SLACK_METHOD.test(url.pathname)) return SLACK_READ.test(url.pathname);
  if (GRAPHQL_PATH.test(url.pathname)) return !url.searchParams.has('query') && everyMessage(request, isGraphqlQuery);
  if (GRAPHQL_QUERY.test(body.text)) return everyMessage(request, (each) => isGraphqlQuery(each) && isBare(each));
  if (body.text.includes('"jsonrpc"') && everyMessage(request, isMcpRead)) return true;
  return fits(TOKENS, request) || fits(SEARCHES, request) || isAwsRead(request);
}

function fits(rows: Row[], { url, headers, body }: SeenRequest): boolean {
  const { hostname, pathname } = url;
  const isListed = LISTED_PATH.test(pathname);
  return rows.some(
    (row) =>
      (!row.path || (isListed && row.path.test(pathname))) &&
      (row.host?.test(hostname) ?? true) &&
      (row.header === undefined || row.header in headers) &&
      (row.body?.test(body.text) ?? true),
  );
}

function isAwsRead({ headers, body }: SeenRequest): boolean {
  const isSigned = headers.authorization?.startsWith('AWS4-');
  const inForm = isSigned ? /(?:^|&)Action=(\w+)/.exec(body.text)?.[1] : undefined;
  const action = headers['x-amz-target']?.split('.').at(-1) ?? inForm ?? '';
  return AWS_READ.test(action) && !AWS_WRITES_NAMED_GET.has(action);
}

type Message = Record<string, unknown>;

/** Tests a JSON body, or each part of a batch. */
function everyMessage({ body }: SeenRequest, test: (message: Message) => boolean): boolean {
  try {
    return body.whole && [JSON.parse(body.text) as Message | Message[]].flat().every(test);
  } catch {
    return false;
  }
}

/** A persisted query is named by an ID, which does not say what it does. */
function isGraphqlQuery({ query, id, documentId, doc_id }: Message): boolean {
  if (typeof query !== 'string' || (id ?? documentId ?? doc_id) !== undefined) return false;
  return query.includes('{') && !/\bmutation\b/.test(query);
}

/** An API that saves a query takes more than the query, such as a name for it. */
function isBare(message: Message): boolean {
  return Object.keys(message).every((name) => ['query', 'variables', 'operationName'].includes(name));
}

function isMcpRead({ jsonrpc, method }: Message): boolean {
  return jsonrpc === '2.0' && typeof method === 'string' && MCP_READ.test(method);
}
