export const noticeTenants = `
-- Workers take each tenant's notices in turn, so they must find one tenant's without reading another's backlog.
alter table onceward.notices add column tenant text collate "C" not null default '';
drop index onceward.notices_task_queue_kind_due_at_idx;
update onceward.notices n set tenant = o.tenant from onceward.operations o where o.id = n.operation_id;
create index on onceward.notices (task_queue, kind, tenant, due_at);

-- A trigger fills it in, because processes of 0.1 go on queueing notices during a deploy and know no such column.
create function onceward.set_notice_tenant() returns trigger language plpgsql as $$
begin
  new.tenant := coalesce((select tenant from onceward.operations where id = new.operation_id), new.tenant);
  return new;
end$$;
create trigger set_tenant before insert on onceward.notices
  for each row execute function onceward.set_notice_tenant();
`;
