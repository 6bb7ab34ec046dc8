-- The revision, and whether this role may replace the functions. No row if the tables are missing.
-- The SQL of revision 1 has no guard, and can have been run over a later one. Only its acquire
-- draws from the sequence itself.
select case when bool_or(p.proname = 'ticklease_v1_acquire' and p.prosrc like '%nextval%') then '1'
       else coalesce(max(substring(p.prosrc from '[0-9]+')) filter (where p.proname = 'ticklease_revision'), '1') end
       || ' ' || (coalesce(bool_and(pg_has_role(p.proowner, 'usage')), true)
                  and pg_has_role(c.relowner, 'usage') and has_schema_privilege(n.oid, 'create'))
from pg_catalog.pg_namespace n
join pg_catalog.pg_class c on c.relnamespace = n.oid and c.relname = 'ticklease_store'
left join pg_catalog.pg_proc p on p.pronamespace = n.oid and p.proname ^@ 'ticklease_'
where n.nspname = '@schema_name@'
group by n.oid, c.relowner
