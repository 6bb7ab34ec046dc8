create or replace function @schema@.ticklease_revision()
returns integer language sql immutable as 'select @revision@';

-- Whoever runs an upgrade, the functions belong to the tables' owner, and whoever may call the
-- first ones may call them all.
do $$
declare
    owner regrole := (select relowner from pg_catalog.pg_class where oid = '@schema@.ticklease_store'::regclass);
    f record;
    caller text;
begin
    for f in
        select p.oid::regprocedure as name, p.proowner from pg_catalog.pg_proc p
        where p.pronamespace = '@schema@'::regnamespace and p.proname ^@ 'ticklease_'
    loop
        if f.proowner <> owner then
            execute format('alter function %s owner to %s', f.name, owner);
        end if;
        for caller in
            select case when a.grantee = 0 then 'public' else a.grantee::regrole::text end
            from pg_catalog.pg_proc p, aclexplode(coalesce(p.proacl, acldefault('f', p.proowner))) a
            where p.oid = '@schema@.ticklease_v1_lock'::regproc
              and not has_function_privilege(a.grantee, f.name, 'execute')
        loop
            execute format('grant execute on function %s to %s', f.name, caller);
        end loop;
    end loop;
    -- The tables may have changed hands without the sequence.
    if not has_sequence_privilege(owner, '@schema@.ticklease_numbers', 'update')
       and has_sequence_privilege('@schema@.ticklease_numbers', 'update with grant option') then
        execute format('grant update on sequence @schema@.ticklease_numbers to %s', owner);
    end if;
end $$;
