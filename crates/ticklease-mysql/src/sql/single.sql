-- The usual acquire and release: one key, whose row is there and allows it. They go by the primary
-- key, which costs far less than a join with the items. Any other call goes on to operations.sql.
set only_name = unhex(json_unquote(json_extract(items, '$[0].k')));
-- A row that has drawn a number is past the numbers that its key had before any purge.
select max(e.last_number) into drawn from ticklease_entries e
where e.namespace = ns and e.name = only_name and e.last_number > 0
  and (new_value is null or e.version <=> expected)
for update;
if drawn is not null then
    set moment = @clock@;
    set drawn = greatest(moment, drawn + 1);
    if operation = 'acquire' then
        update ticklease_entries e set @take@, @swap@
        where e.namespace = ns and e.name = only_name and coalesce(e.expires, 0) <= moment;
    else
        update ticklease_entries e
        set @free@, @swap@, e.last_number = if(new_value is null, e.last_number, drawn)
        where e.namespace = ns and e.name = only_name and e.lease = id and @held@;
    end if;
    if row_count() = 1 then
        set outcome = 'freed';
        if operation = 'acquire' then
            select 'written', @entry@ into outcome, detail
            from ticklease_entries e where e.namespace = ns and e.name = only_name;
        end if;
        commit and no chain no release;
        leave attempt;
    end if;
end if;
