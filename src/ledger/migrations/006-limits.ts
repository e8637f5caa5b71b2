export const limits = `
-- One row for each recent attempt of a limited action. An empty tenant stands for all of them. Times are milliseconds.
create table onceward.permits (
  action text collate "C" not null,
  tenant text collate "C" not null,
  number bigint not null,
  arrives_by float8 not null,
  busy_until float8,
  primary key (action, tenant, number)
);
create index on onceward.permits (action, tenant, busy_until) where busy_until is not null;

-- Until when a provider's Retry-After holds an action for a tenant. 0.1 would take a row of \`pauses\` for a pause.
create table onceward.delays (
  tenant text not null,
  action text not null,
  until float8 not null,
  primary key (tenant, action)
);

-- The operations that wait for a limit, in the order in which workers take them.
create index on onceward.operations (task_queue, action, tenant, (status <> 'unknown'), seq)
  where summary->>'cause' = 'limit';
`;
