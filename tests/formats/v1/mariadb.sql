-- ticklease's tables and procedure: format 1, revision 1. Run this in the service's
-- database, also while clients run. A role that may not create them needs these rights:
--
--   grant select, update on ticklease_store to app;
--   grant select, insert, update, delete on ticklease_entries to app;
--   grant execute on procedure ticklease_r1 to app;

-- One row. No fence or version of a purged entry is above purged_number.
create table if not exists ticklease_store (
    id            tinyint not null primary key,
    format        int     not null,
    purged_number bigint  not null default 0
) engine = InnoDB;

insert ignore into ticklease_store (id, format) values (1, 1);

-- Text is UTF-8 in binary columns, since a collation takes 'a', 'A' and 'a ' for one key.
-- Times are microseconds since 1970, so that no time zone matters.
create table if not exists ticklease_entries (
    namespace   varbinary(128)  not null,
    name        varbinary(1536) not null,
    lease       binary(16),
    fence       bigint,
    owner       varbinary(1024),
    label       varbinary(1024),
    since       bigint,
    expires     bigint,
    revoked     boolean not null default false,
    tether      varbinary(64),
    value       mediumblob,
    version     bigint,
    value_bytes int     not null default 0,
    kept        boolean not null default false,
    last_number bigint  not null default 0,
    primary key (namespace, name),
    key ticklease_purge (kept)
) engine = InnoDB row_format = dynamic;

delimiter //
-- Does one operation in a transaction of its own, and answers "TIME STATUS DETAIL".
create procedure if not exists ticklease_r1(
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
            set outcome = 'locked', detail = null, moment = timestampdiff(microsecond, '1970-01-01 00:00:00', utc_timestamp(6));
        end;
        declare exit handler for sqlexception begin
            rollback and no chain no release;
            set session innodb_lock_wait_timeout = old_row_wait, session lock_wait_timeout = old_table_wait,
    session group_concat_max_len = old_concat_bytes;
            resignal;
        end;
        set session innodb_lock_wait_timeout = 1, session lock_wait_timeout = 1,
            session group_concat_max_len = 12000000;

        if operation in ('acquire', 'release') and new_tether is null and json_length(items) = 1 then
            -- The usual acquire and release are one update by the primary key, of a row that is there and
-- allows it. The number that they draw is the time. Any other call goes on to operations.sql.
--
-- The time is from before any wait for the row's lock, and still after the client sent the call. A
-- row that has drawn a number is past the numbers that its key had before any purge.
set only_name = unhex(json_unquote(json_extract(items, '$[0].k')));
set moment = timestampdiff(microsecond, '1970-01-01 00:00:00', utc_timestamp(6));
set drawn = moment;
if operation = 'acquire' then
    -- Without a swap the row must have no value, as none is sent back.
    update ticklease_entries e set e.lease = id, e.fence = drawn, e.owner = new_owner, e.label = new_label, e.since = moment,
    e.expires = moment + amount, e.revoked = false, e.tether = new_tether, e.last_number = drawn, e.value = coalesce(new_value, e.value), e.value_bytes = coalesce(length(new_value), e.value_bytes),
    e.version = if(new_value is null, e.version, drawn), e.kept = e.kept or new_value is not null
    where e.namespace = ns and e.name = only_name and e.last_number between 1 and drawn - 1
      and coalesce(e.expires, 0) <= moment and e.version <=> expected;
elseif new_value is null then
    update ticklease_entries e set e.lease = null, e.fence = null, e.owner = null, e.label = null, e.since = null,
    e.expires = null, e.revoked = false, e.tether = null
    where e.namespace = ns and e.name = only_name and e.lease = id and (coalesce(e.expires, 0) > moment and
    case when e.tether is null then true else is_used_lock(convert(e.tether using ascii)) is not null end);
else
    update ticklease_entries e set e.lease = null, e.fence = null, e.owner = null, e.label = null, e.since = null,
    e.expires = null, e.revoked = false, e.tether = null, e.value = coalesce(new_value, e.value), e.value_bytes = coalesce(length(new_value), e.value_bytes),
    e.version = if(new_value is null, e.version, drawn), e.kept = e.kept or new_value is not null, e.last_number = drawn
    where e.namespace = ns and e.name = only_name and e.last_number between 1 and drawn - 1
      and e.lease = id and (coalesce(e.expires, 0) > moment and
    case when e.tether is null then true else is_used_lock(convert(e.tether using ascii)) is not null end) and e.version <=> expected;
end if;
if row_count() = 1 then
    set outcome = if(operation = 'acquire', 'taken', 'freed');
    commit and no chain no release;
    leave attempt;
end if;

        end if;
        if operation = 'renew' and amount is not null then
            -- The server waits for a lock in whole seconds. This tries for "amount" microseconds, and then
-- answers with the items that it could lock.
set moment = timestampdiff(microsecond, '1970-01-01 00:00:00', utc_timestamp(6));
probe: loop
    -- MySQL needs the table named, and MariaDB cannot read that.
    select count(*), group_concat(j.place) into ours, detail from json_table(items, '$[*]' columns (
    place for ordinality, k varchar(3072) character set ascii path '$.k', n bigint path '$.n',
    holder varchar(32) character set ascii path '$.holder')) j
    straight_join ticklease_entries e force index (primary) on e.namespace = ns and e.name = unhex(j.k)
    for update /*!80000 of e */ skip locked;
    select count(*) into matched from json_table(items, '$[*]' columns (
    place for ordinality, k varchar(3072) character set ascii path '$.k', n bigint path '$.n',
    holder varchar(32) character set ascii path '$.holder')) j
    straight_join ticklease_entries e force index (primary) on e.namespace = ns and e.name = unhex(j.k);
    if ours >= matched then
        set detail = null;
        leave probe;
    end if;
    rollback and no chain no release;
    if timestampdiff(microsecond, '1970-01-01 00:00:00', utc_timestamp(6)) not between moment and moment + amount - 1 then
        set outcome = 'unlocked';
        leave attempt;
    end if;
    do sleep(0.005);
    set transaction isolation level read committed;
    start transaction;
end loop;

        end if;
        if operation in ('acquire', 'renew', 'release', 'revoke', 'commit') then
            -- The items are in byte order, so no two calls deadlock. An absent key cannot be
            -- locked, so it gets an empty row.
            insert into ticklease_entries (namespace, name)
            select ns, unhex(j.k) from json_table(items, '$[*]' columns (
    place for ordinality, k varchar(3072) character set ascii path '$.k', n bigint path '$.n',
    holder varchar(32) character set ascii path '$.holder')) j
            on duplicate key update last_number = last_number;
        end if;
        -- In a statement of its own, as a statement's clock stops before it waits for a lock.
        set moment = timestampdiff(microsecond, '1970-01-01 00:00:00', utc_timestamp(6));
        if operation in ('acquire', 'commit') or new_value is not null then
            select greatest(moment, max(e.last_number) + 1,
                            (select coalesce(max(s.purged_number), 0) + 1 from ticklease_store s)),
                   max(case when j.n = 0 then e.version end)
            into drawn, head_version from json_table(items, '$[*]' columns (
    place for ordinality, k varchar(3072) character set ascii path '$.k', n bigint path '$.n',
    holder varchar(32) character set ascii path '$.holder')) j
    straight_join ticklease_entries e force index (primary) on e.namespace = ns and e.name = unhex(j.k);
        end if;

        case operation
        -- An item's n is its place in the request. "amount" is the TTL.
when 'acquire' then
    select min(j.n), count(case when e.lease = id then 1 end) into shown, ours
    from json_table(items, '$[*]' columns (
    place for ordinality, k varchar(3072) character set ascii path '$.k', n bigint path '$.n',
    holder varchar(32) character set ascii path '$.holder')) j
    straight_join ticklease_entries e force index (primary) on e.namespace = ns and e.name = unhex(j.k) where (coalesce(e.expires, 0) > moment and
    case when e.tether is null then true else is_used_lock(convert(e.tether using ascii)) is not null end);
    if ours = json_length(items) then
        -- The client may have started a new session since its first try, and watches that one.
        update json_table(items, '$[*]' columns (
    place for ordinality, k varchar(3072) character set ascii path '$.k', n bigint path '$.n',
    holder varchar(32) character set ascii path '$.holder')) j
    straight_join ticklease_entries e force index (primary) on e.namespace = ns and e.name = unhex(j.k) set e.tether = new_tether where e.tether <> new_tether;
        set outcome = 'repeated', shown = 0;
    elseif shown is not null or (new_value is not null and not (head_version <=> expected)) then
        set outcome = 'refused', shown = coalesce(shown, 0);
    else
        update json_table(items, '$[*]' columns (
    place for ordinality, k varchar(3072) character set ascii path '$.k', n bigint path '$.n',
    holder varchar(32) character set ascii path '$.holder')) j
    straight_join ticklease_entries e force index (primary) on e.namespace = ns and e.name = unhex(j.k) set e.lease = id, e.fence = drawn, e.owner = new_owner, e.label = new_label, e.since = moment,
    e.expires = moment + amount, e.revoked = false, e.tether = new_tether, e.last_number = drawn;
        set outcome = 'written', shown = 0;
    end if;

-- There is an item for each key of each lease, and its n is the TTL.
when 'renew' then
    select group_concat(j.holder) into detail from json_table(items, '$[*]' columns (
    place for ordinality, k varchar(3072) character set ascii path '$.k', n bigint path '$.n',
    holder varchar(32) character set ascii path '$.holder')) j
    straight_join ticklease_entries e force index (primary) on e.namespace = ns and e.name = unhex(j.k)
    where not (e.lease <=> unhex(j.holder) and not e.revoked and (coalesce(e.expires, 0) > moment and
    case when e.tether is null then true else is_used_lock(convert(e.tether using ascii)) is not null end));
    update json_table(items, '$[*]' columns (
    place for ordinality, k varchar(3072) character set ascii path '$.k', n bigint path '$.n',
    holder varchar(32) character set ascii path '$.holder')) j
    straight_join ticklease_entries e force index (primary) on e.namespace = ns and e.name = unhex(j.k) set e.expires = moment + j.n
    where detail is null or locate(j.holder, detail) = 0;
    set outcome = 'lost';

-- The row stays until a purge, since it has the key's last number.
when 'release' then
    select count(*) into ours from json_table(items, '$[*]' columns (
    place for ordinality, k varchar(3072) character set ascii path '$.k', n bigint path '$.n',
    holder varchar(32) character set ascii path '$.holder')) j
    straight_join ticklease_entries e force index (primary) on e.namespace = ns and e.name = unhex(j.k) where e.lease = id and (coalesce(e.expires, 0) > moment and
    case when e.tether is null then true else is_used_lock(convert(e.tether using ascii)) is not null end);
    if ours = json_length(items) and new_value is not null and not (head_version <=> expected) then
        set outcome = 'refused', shown = 0;
    else
        update json_table(items, '$[*]' columns (
    place for ordinality, k varchar(3072) character set ascii path '$.k', n bigint path '$.n',
    holder varchar(32) character set ascii path '$.holder')) j
    straight_join ticklease_entries e force index (primary) on e.namespace = ns and e.name = unhex(j.k) set e.lease = null, e.fence = null, e.owner = null, e.label = null, e.since = null,
    e.expires = null, e.revoked = false, e.tether = null where e.lease = id;
        set outcome = if(ours = json_length(items), 'freed', 'unheld');
    end if;

when 'revoke' then
    update json_table(items, '$[*]' columns (
    place for ordinality, k varchar(3072) character set ascii path '$.k', n bigint path '$.n',
    holder varchar(32) character set ascii path '$.holder')) j
    straight_join ticklease_entries e force index (primary) on e.namespace = ns and e.name = unhex(j.k) set e.revoked = true where (coalesce(e.expires, 0) > moment and
    case when e.tether is null then true else is_used_lock(convert(e.tether using ascii)) is not null end);
    set outcome = 'entries', shown = 0;

-- An item with a holder is a condition on the lease. One with n is on the version, where 0 is none.
when 'commit' then
    select group_concat(concat_ws(',', hex(e.name), coalesce(e.version, ''), coalesce(hex(e.value), ''),
    if((coalesce(e.expires, 0) > moment and
    case when e.tether is null then true else is_used_lock(convert(e.tether using ascii)) is not null end),
       concat_ws(',', hex(e.lease), e.fence, e.since, e.expires, e.revoked, e.tether is not null,
                 hex(e.owner), hex(e.label)), null)) separator ';') into detail from json_table(items, '$[*]' columns (
    place for ordinality, k varchar(3072) character set ascii path '$.k', n bigint path '$.n',
    holder varchar(32) character set ascii path '$.holder')) j
    straight_join ticklease_entries e force index (primary) on e.namespace = ns and e.name = unhex(j.k)
    where (j.holder is not null and not (e.lease <=> unhex(j.holder) and (coalesce(e.expires, 0) > moment and
    case when e.tether is null then true else is_used_lock(convert(e.tether using ascii)) is not null end)))
       or j.n <> coalesce(e.version, 0);
    if detail is not null then
        set outcome = 'refused';
    else
        update json_table(writes, '$[*]' columns (
                   k varchar(3072) character set ascii path '$.k',
                   v longtext character set ascii path '$.v')) j
               straight_join ticklease_entries e force index (primary)
               on e.namespace = ns and e.name = unhex(j.k)
        set e.value = unhex(j.v), e.version = if(j.v is null, null, drawn),
            e.value_bytes = coalesce(length(j.v), 0) div 2, e.kept = j.v is not null,
            e.last_number = drawn;
        set outcome = 'applied', detail = drawn;
    end if;

        when 'read' then
    select group_concat(concat_ws(',', hex(e.name), coalesce(e.version, ''), coalesce(hex(e.value), ''),
    if((coalesce(e.expires, 0) > moment and
    case when e.tether is null then true else is_used_lock(convert(e.tether using ascii)) is not null end),
       concat_ws(',', hex(e.lease), e.fence, e.since, e.expires, e.revoked, e.tether is not null,
                 hex(e.owner), hex(e.label)), null)) separator ';') into detail from json_table(items, '$[*]' columns (
    place for ordinality, k varchar(3072) character set ascii path '$.k', n bigint path '$.n',
    holder varchar(32) character set ascii path '$.holder')) j
    straight_join ticklease_entries e force index (primary) on e.namespace = ns and e.name = unhex(j.k)
    where e.version is not null or (coalesce(e.expires, 0) > moment and
    case when e.tether is null then true else is_used_lock(convert(e.tether using ascii)) is not null end);
    set outcome = 'entries';

-- Up to "amount" entries from "low" to before "high". It ends early at max_bytes, and with "more"
-- when the answer is full.
when 'page' then begin
    declare last_name varbinary(1536);
    declare of_value, of_rest, all_values, all_bytes bigint default 0;
    declare listed cursor for
        select e.name, e.value_bytes, length(e.name) + coalesce(length(e.owner) + length(e.label), 0)
        from ticklease_entries e force index (primary)
        where e.namespace = ns and e.name >= low and e.name < high and (e.version is not null or (coalesce(e.expires, 0) > moment and
    case when e.tether is null then true else is_used_lock(convert(e.tether using ascii)) is not null end))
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
    select group_concat(concat_ws(',', hex(e.name), coalesce(e.version, ''), coalesce(hex(e.value), ''),
    if((coalesce(e.expires, 0) > moment and
    case when e.tether is null then true else is_used_lock(convert(e.tether using ascii)) is not null end),
       concat_ws(',', hex(e.lease), e.fence, e.since, e.expires, e.revoked, e.tether is not null,
                 hex(e.owner), hex(e.label)), null)) separator ';') into detail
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

        end case;

        if new_value is not null and outcome in ('written', 'freed') then
            update json_table(items, '$[*]' columns (
    place for ordinality, k varchar(3072) character set ascii path '$.k', n bigint path '$.n',
    holder varchar(32) character set ascii path '$.holder')) j
    straight_join ticklease_entries e force index (primary) on e.namespace = ns and e.name = unhex(j.k) set e.value = coalesce(new_value, e.value), e.value_bytes = coalesce(length(new_value), e.value_bytes),
    e.version = if(new_value is null, e.version, drawn), e.kept = e.kept or new_value is not null, e.last_number = drawn where j.n = 0;
        end if;
        if shown is not null then
            select concat_ws(',', hex(e.name), coalesce(e.version, ''), coalesce(hex(e.value), ''),
    if((coalesce(e.expires, 0) > moment and
    case when e.tether is null then true else is_used_lock(convert(e.tether using ascii)) is not null end),
       concat_ws(',', hex(e.lease), e.fence, e.since, e.expires, e.revoked, e.tether is not null,
                 hex(e.owner), hex(e.label)), null)) into detail from json_table(items, '$[*]' columns (
    place for ordinality, k varchar(3072) character set ascii path '$.k', n bigint path '$.n',
    holder varchar(32) character set ascii path '$.holder')) j
    straight_join ticklease_entries e force index (primary) on e.namespace = ns and e.name = unhex(j.k) where j.n = shown;
        end if;
        commit and no chain no release;
    end attempt;

    if outcome = 'freed' and new_value is not null then
        set detail = drawn;
    end if;
    set session innodb_lock_wait_timeout = old_row_wait, session lock_wait_timeout = old_table_wait,
    session group_concat_max_len = old_concat_bytes;
    if length(detail) > room then
        set outcome = 'large', detail = null;
    end if;
    select concat(moment, ' ', outcome, ' ', coalesce(detail, '')) as answer;
end
//
delimiter ;
insert into ticklease_entries values (x'73616D706C6520C3A9', x'6B3A61', x'B2D5129B4D145D7D622F3E66B2BCFC77', 1798706291105299, x'777269746572', x'6C6162656C20C3A9', 1798706291105299, 4952306291178107, 0, null, null, null, 0, 0, 1798706291105299);
insert into ticklease_entries values (x'73616D706C6520C3A9', x'6B3A62', x'B2D5129B4D145D7D622F3E66B2BCFC77', 1798706291105299, x'777269746572', x'6C6162656C20C3A9', 1798706291105299, 4952306291178107, 0, null, null, null, 0, 0, 1798706291105299);
insert into ticklease_entries values (x'73616D706C6520C3A9', x'6B3A646F6E65', null, null, null, null, null, null, 0, null, x'7B22666F726D6174223A312C227363686564756C65223A7B226576657279223A223336353064222C226F6666736574223A223168227D2C2273696E6365223A22323031392D31322D32305430303A35393A35392E3939393939393939395A222C226C617374223A7B227469636B223A22323031392D31322D32305430313A30303A30305A222C22617474656D7074223A312C2274726967676572223A2263616C6C222C226C65617365223A223331326636356532643938373836303131636163653339333834663533396437222C226F776E6572223A22777269746572222C2273746172746564223A22323032362D31322D33315430383A33383A31312E3030323939323632395A222C22656E646564223A22323032362D31322D33315430383A33383A31312E3033313033363236325A222C226F7574636F6D65223A2273756363657373222C226361757365223A227363686564756C65227D2C226C6173745F73756363657373223A7B227469636B223A22323031392D31322D32305430313A30303A30305A222C22617474656D7074223A312C2274726967676572223A2263616C6C222C226C65617365223A223331326636356532643938373836303131636163653339333834663533396437222C226F776E6572223A22777269746572222C2273746172746564223A22323032362D31322D33315430383A33383A31312E3030323939323632395A222C22656E646564223A22323032362D31322D33315430383A33383A31312E3033313033363236325A222C226F7574636F6D65223A2273756363657373222C226361757365223A227363686564756C65227D2C22706175736564223A7B226279223A22777269746572222C226174223A22323032362D31322D33315430383A33383A31312E303430363932315A227D2C22636865636B706F696E74223A226347466E5A51442F222C22637572736F72223A22323031392D31322D32305430313A30303A30305A222C22686973746F7279223A7B226964223A313739383730363239313030323939322C226669727374223A302C22726563656E74223A5B7B2274223A313537363830333630303030303030302C2273223A3232313930323639313030323939322C2264223A32383034342C226279223A22777269746572227D5D7D7D', 1798706291047309, 845, 1, 1798706291047309);
insert into ticklease_entries values (x'73616D706C6520C3A9', x'6B3A6661696C6564', null, null, null, null, null, null, 0, null, x'7B22666F726D6174223A312C227363686564756C65223A7B2263726F6E223A2233302032202A202A202A222C22747A223A224575726F70652F5061726973227D2C2273696E6365223A22323032362D31322D33315430313A32393A35392E3939393939393939395A222C226C617374223A7B227469636B223A22323032362D31322D33315430313A33303A30305A222C22617474656D7074223A312C2274726967676572223A22666F726365222C226C65617365223A223834323931633334373136323833393338346633323238316162616461656464222C226F776E6572223A22777269746572222C2273746172746564223A22323032362D31322D33315430383A33383A31312E3036353035393537335A222C22656E646564223A22323032362D31322D33315430383A33383A31312E3036383032303038345A222C226F7574636F6D65223A226661696C757265222C226572726F72223A2269742062726F6B65222C226361757365223A22666F726365227D2C22637572736F72223A22323032362D31322D33315430313A33303A30305A222C22686973746F7279223A7B226964223A313739383638303630303030303030302C226669727374223A302C22726563656E74223A5B7B2274223A313739383638303630303030303030302C226F7574636F6D65223A226D6973736564222C22676170223A5B22323032362D31322D33315430313A33303A30305A222C315D2C227363686564756C65223A7B2263726F6E223A2233302032202A202A202A222C22747A223A224575726F70652F5061726973227D7D2C7B2274223A313739383638303630303030303030302C2273223A32353639313036353035392C2264223A323936312C226279223A22777269746572222C226361757365223A22666F726365222C226F7574636F6D65223A226661696C757265222C226572726F72223A2269742062726F6B65227D5D7D7D', 1798706291070445, 706, 1, 1798706291070445);
insert into ticklease_entries values (x'73616D706C6520C3A9', x'723A363A6C65646765722F323A75702F3030373236353633366637323634', null, null, null, null, null, null, 0, null, x'7B22666F726D6174223A312C22746F6D6273746F6E65223A66616C73652C227772697474656E223A22323032362D31322D33315430383A33383A31312E30373630303037355A227D', 1798706291078617, 72, 1, 1798706291078617);
insert into ticklease_entries values (x'73616D706C6520C3A9', x'723A363A6C65646765722F343A646F776E2F373436663664363237333734366636653635', null, null, null, null, null, null, 0, null, x'7B22666F726D6174223A312C22746F6D6273746F6E65223A747275652C227772697474656E223A22323032362D31322D33315430383A33383A31312E3038363633333538315A227D', 1798706291089121, 72, 1, 1798706291089121);
insert into ticklease_entries values (x'73616D706C6520C3A9', x'743A363A6C65646765722F646F776E', null, null, null, null, null, null, 0, null, x'7B22666F726D6174223A312C2265706F6368223A313739383730363239313038393132312C22646F776E5F73696E6365223A22323032362D31322D33315430383A33383A31312E3039323932333232365A222C227475726E223A307D', 1798706291094691, 92, 1, 1798706291094691);
insert into ticklease_entries values (x'73616D706C6520C3A9', x'743A363A6C65646765722F7570', null, null, null, null, null, null, 0, null, x'7B22666F726D6174223A312C227475726E223A307D', 1798706291078617, 21, 1, 1798706291078617);
update ticklease_store set purged_number = 0;
