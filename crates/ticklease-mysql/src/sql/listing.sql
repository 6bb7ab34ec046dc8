when 'read' then
    select group_concat(@entry@ separator ';') into detail from @entries@
    where e.version is not null or @held@;
    set outcome = 'entries';

-- Up to "amount" entries from "low" to before "high". It ends early at max_bytes, and with "more"
-- when the answer is full.
when 'page' then begin
    declare last_name varbinary(1536);
    declare of_value, of_rest, all_values, all_bytes bigint default 0;
    declare listed cursor for
        select e.name, e.value_bytes, length(e.name) + coalesce(length(e.owner) + length(e.label), 0)
        from ticklease_entries e force index (primary)
        where e.namespace = ns and e.name >= low and e.name < high and (e.version is not null or @held@)
        order by e.name limit amount;
    set outcome = 'entries';
    open listed;
    begin
        declare exit handler for not found begin end;
        repeat
            fetch listed into last_name, of_value, of_rest;
            set all_values = all_values + of_value, all_bytes = all_bytes + 2 * (of_value + of_rest) + 128;
        until all_values >= max_bytes or all_bytes > room - 600000 end repeat;
        set outcome = 'more';
    end;
    close listed;
    -- It has what the cursor had, even if a tether has ended since.
    select group_concat(@entry@ separator ';') into detail
    from ticklease_entries e force index (primary)
    where e.namespace = ns and e.name >= low and e.name <= last_name
      and (e.version is not null or e.expires > moment);
end;

-- Deletes up to "amount" released and abandoned entries of any namespace. It waits for no row.
when 'purge' then begin
    declare its_namespace varbinary(128);
    declare its_name varbinary(1536);
    declare unused cursor for
        select e.namespace, e.name from ticklease_entries e force index (ticklease_purge)
        where e.kept = false and coalesce(e.expires, 0) <= moment limit amount;
    set outcome = 'purged', ours = 0;
    select max(s.purged_number) into drawn from ticklease_store s where s.id = 1 for update skip locked;
    if drawn is not null then
        open unused;
        begin
            declare exit handler for not found begin end;
            loop
                fetch unused into its_namespace, its_name;
                select max(e.last_number) into matched from ticklease_entries e force index (primary)
                where e.namespace = its_namespace and e.name = its_name
                  and e.version is null and coalesce(e.expires, 0) <= moment
                for update skip locked;
                if matched is not null then
                    delete from ticklease_entries where namespace = its_namespace and name = its_name;
                    set drawn = greatest(drawn, matched), ours = ours + 1;
                end if;
            end loop;
        end;
        close unused;
        update ticklease_store s set s.purged_number = drawn where s.id = 1;
    end if;
    set detail = ours;
end;
