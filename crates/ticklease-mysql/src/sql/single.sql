-- The usual acquire and release are one update by the primary key, of a row that is there and
-- allows it. The number that they draw is the time. Any other call goes on to operations.sql.
--
-- The time is from before any wait for the row's lock, and still after the client sent the call. A
-- row that has drawn a number is past the numbers that its key had before any purge.
set only_name = unhex(json_unquote(json_extract(items, '$[0].k')));
set moment = @clock@;
set drawn = moment;
if operation = 'acquire' then
    -- Without a swap the row must have no value, as none is sent back.
    update ticklease_entries e set @take@, @swap@
    where e.namespace = ns and e.name = only_name and e.last_number between 1 and drawn - 1
      and coalesce(e.expires, 0) <= moment and e.version <=> expected;
elseif new_value is null then
    update ticklease_entries e set @free@
    where e.namespace = ns and e.name = only_name and e.lease = id and @held@;
else
    update ticklease_entries e set @free@, @swap@, e.last_number = drawn
    where e.namespace = ns and e.name = only_name and e.last_number between 1 and drawn - 1
      and e.lease = id and @held@ and e.version <=> expected;
end if;
if row_count() = 1 then
    set outcome = if(operation = 'acquire', 'taken', 'freed');
    commit and no chain no release;
    leave attempt;
end if;
