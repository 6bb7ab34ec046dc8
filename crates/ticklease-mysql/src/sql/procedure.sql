-- Does one operation in a transaction of its own, and answers "TIME STATUS DETAIL".
create procedure if not exists @database@ticklease_r@revision@(
    operation varbinary(16), ns varbinary(128),
    items longtext character set ascii, writes longtext character set ascii,
    id binary(16), amount bigint, new_owner varbinary(1024), new_label varbinary(1024),
    new_tether varbinary(64), expected bigint, new_value mediumblob,
    low varbinary(2048), high varbinary(2048), max_bytes bigint)
sql security invoker
begin
    declare old_row_wait bigint unsigned default @@session.innodb_lock_wait_timeout;
    declare old_table_wait bigint unsigned default @@session.lock_wait_timeout;
    declare old_concat_bytes bigint unsigned default @@session.group_concat_max_len;
    declare room bigint default least(@@max_allowed_packet, 12000000) - 4000;
    declare moment, drawn, matched, ours, head_version bigint;
    declare shown bigint;
    declare only_name varbinary(1536);
    declare outcome varchar(16) character set ascii;
    declare detail longtext character set ascii;

    if concat(@@global.read_only) not in ('0', 'OFF') then
        signal sqlstate '25006' set message_text = 'the server is read-only';
    end if;
    -- Inside a caller's transaction this fails, before anything could commit it or roll it back.
    if operation = 'page' then
        set transaction isolation level repeatable read;
    else
        set transaction isolation level read committed;
    end if;
    start transaction;

    attempt: begin
        -- A lock wait ran out, or was a deadlock.
        declare exit handler for 1205, 1213 begin
            rollback and no chain no release;
            set outcome = 'locked', detail = null, moment = @clock@;
        end;
        declare exit handler for sqlexception begin
            rollback and no chain no release;
            @restore@;
            resignal;
        end;
        set session innodb_lock_wait_timeout = 1, session lock_wait_timeout = 1,
            session group_concat_max_len = 12000000;

        if operation in ('acquire', 'release') and new_tether is null and json_length(items) = 1 then
            @single.sql@
        end if;
        if operation = 'renew' and amount is not null then
            @probe.sql@
        end if;
        if operation in ('acquire', 'renew', 'release', 'revoke', 'commit') then
            -- The items are in byte order, so no two calls deadlock. An absent key cannot be
            -- locked, so it gets an empty row.
            insert into ticklease_entries (namespace, name)
            select ns, unhex(j.k) from @items@
            on duplicate key update last_number = last_number;
        end if;
        -- In a statement of its own, as a statement's clock stops before it waits for a lock.
        set moment = @clock@;
        if operation in ('acquire', 'commit') or new_value is not null then
            select greatest(moment, max(e.last_number) + 1,
                            (select coalesce(max(s.purged_number), 0) + 1 from ticklease_store s)),
                   max(case when j.n = 0 then e.version end)
            into drawn, head_version from @entries@;
        end if;

        case operation
        @operations.sql@
        @listing.sql@
        end case;

        if new_value is not null and outcome in ('written', 'freed') then
            update @entries@ set @swap@, e.last_number = drawn where j.n = 0;
        end if;
        if shown is not null then
            select @entry@ into detail from @entries@ where j.n = shown;
        end if;
        commit and no chain no release;
    end attempt;

    if outcome = 'freed' and new_value is not null then
        set detail = drawn;
    end if;
    @restore@;
    if length(detail) > room then
        set outcome = 'large', detail = null;
    end if;
    select concat(moment, ' ', outcome, ' ', coalesce(detail, '')) as answer;
end
