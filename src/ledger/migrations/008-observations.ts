// What a client with `observe` has seen. No operation's rule reads these tables, so an observation holds nothing.
export const observations = `
-- One row for each write that a wrapped tool was called for. It has no personal data.
create table onceward.observations (
  -- ob_ and 32 hex digits.
  id text collate "C" primary key,
  tenant text not null,
  -- The tool's name. Behind MCP that begins with its server's, and mcp_name is what the server calls it.
  action text not null,
  mcp_name text,
  -- When the guard would have weighed the call: when it was made, or when the calls ahead of it in its turn had ended.
  at timestamptz not null,
  -- When the guard would have stopped waiting for the tool.
  deadline timestamptz not null,

  -- How it really ended: succeeded, errored, failed or unknown. It is pending while the tool runs, or if its process died.
  status text not null,
  ended_at timestamptz,
  -- For errored: plain_error, unclear_error or not_taken. For failed: call_over, if the tool only paused its run.
  cause text,
  -- The guard would have asked a person: it ended in doubt or after its deadline, and no key or lookup could settle that.
  pages boolean not null default false,
  -- How often its HTTP client sent an unsure write again by itself. The guard would have stopped each.
  resends int not null default 0,
  -- Whether any of its writes carried its idempotency key. Null unless its contract has keys, and a write was seen.
  key_seen boolean,
  -- The host of a POST that counted as a write, though it seems only to read, and the word that ends its path.
  read_host text,
  read_ending text,
  -- Its writes, as an attempt keeps them: [{ method, host, status, requestId, stopped }]. Null if there were none.
  requests json,
  -- When its turn was finished, or behind MCP when the host had its answer. Null if that has not happened.
  finished_at timestamptz,

  -- What the guard would have done in place of running it. Null if it would have run, and for the seconds until it is weighed.
  --   repeat: answered with the result of in_way      conflict, held: refused because of in_way
  --   offer: asked the model whether it is meant      approval: asked a person, under onExtra: 'ask'
  --   skipped: not run, because in_way, ahead of it in its response, did not succeed
  --   invalid_input: refused, because its input cannot be recorded      misconfigured: refused, because a rule threw
  stopped text,
  -- The observation in its way, and the status that this had then.
  in_way text collate "C",
  in_way_status text,
  -- For held and conflict: in_way is of another request of this conversation, had ended, and its turn was not finished.
  unfinished boolean not null default false,
  -- The model could have had it run by making the call once more, so later calls are weighed as if it had.
  passable boolean not null default false,
  -- What the guard's answer would have told the model of earlier calls: [{ operationId, status }].
  named json,

  -- What admission goes by. Names are keyed hashes.
  conversation text collate "C" not null,
  request text collate "C" not null,
  -- The turn that made the call, and when that began.
  run text collate "C" not null,
  run_began_at timestamptz not null,
  begins_response boolean not null,
  -- If it would have waited in its turn's queue, the first observation of that line.
  behind text collate "C",
  -- Its actor, if that is a person. Then the same with its tool, if it can hold that actor in other conversations.
  person text collate "C",
  actor_hash text collate "C",
  -- These two are null for invalid_input and misconfigured.
  arguments_hash text collate "C",
  target_hash text collate "C",
  -- What the tool's key names.
  intent text collate "C",
  tool_call_id text,
  -- The model got something else in place of its result.
  undelivered boolean not null default false
);
create index on onceward.observations (at);
create index on onceward.observations (action, at) where stopped is not null or pages or resends > 0;
create index on onceward.observations (request, at);
create index on onceward.observations (conversation, target_hash, at);
create index on onceward.observations (target_hash, at);
create index on onceward.observations (actor_hash, at) where actor_hash is not null;
create index on onceward.observations (intent, at) where intent is not null;

-- An observation's personal data. Erasing or pruning it deletes this row.
create table onceward.observation_details (
  id text collate "C" primary key,
  -- The first 4,000 characters of its input as JSON, and how many the whole has. Null for invalid_input and misconfigured.
  input text,
  input_length int,
  -- What the tool said, unless it succeeded.
  words text,
  -- For invalid_input and misconfigured: what is wrong.
  problem text,
  -- JSON text of { actor, conversationId, requestId }, as the application gave them.
  envelope text not null,
  -- Keyed hashes of its identifiers, and of the subjects by which it can be erased.
  about text[],
  subjects text[]
);
create index on onceward.observation_details using gin (subjects) where subjects is not null;

-- Subjects that were erased lately, as keyed hashes. A process may still have observations of them to store.
create table onceward.observation_erasures (subject text collate "C" primary key, at timestamptz not null);

-- How many calls ran unobserved, because too many were waiting for the ledger. A process adds rows once it is back.
create table onceward.observation_drops (
  id text collate "C" primary key,
  tenant text not null,
  action text not null,
  -- When the last of them was made.
  at timestamptz not null,
  count int not null
);
create index on onceward.observation_drops (at);

-- It does what it did, as one expression. PostgreSQL inlines that, and plans a function with a WHERE at every call.
create or replace function onceward.durable() returns text language sql as $$
  select case when current_setting('synchronous_commit') = 'off' then set_config('synchronous_commit', 'on', true) end$$;
`;
