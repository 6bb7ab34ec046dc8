-- An item's n is its place in the request. "amount" is the TTL.
when 'acquire' then
    select min(j.n), count(case when e.lease = id then 1 end) into shown, ours
    from @entries@ where @held@;
    if ours = json_length(items) then
        -- The client may have started a new session since its first try, and watches that one.
        update @entries@ set e.tether = new_tether where e.tether <> new_tether;
        set outcome = 'repeated', shown = 0;
    elseif shown is not null or (new_value is not null and not (head_version <=> expected)) then
        set outcome = 'refused', shown = coalesce(shown, 0);
    else
        update @entries@ set @take@;
        set outcome = 'written', shown = 0;
    end if;

-- There is an item for each key of each lease, and its n is the TTL.
when 'renew' then
    select group_concat(j.holder) into detail from @entries@
    where not (e.lease <=> unhex(j.holder) and not e.revoked and @held@);
    update @entries@ set e.expires = moment + j.n
    where detail is null or locate(j.holder, detail) = 0;
    set outcome = 'lost';

-- The row stays until a purge, since it has the key's last number.
when 'release' then
    select count(*) into ours from @entries@ where e.lease = id and @held@;
    if ours = json_length(items) and new_value is not null and not (head_version <=> expected) then
        set outcome = 'refused', shown = 0;
    else
        update @entries@ set @free@ where e.lease = id;
        set outcome = if(ours = json_length(items), 'freed', 'unheld');
    end if;

when 'revoke' then
    update @entries@ set e.revoked = true where @held@;
    set outcome = 'entries', shown = 0;

-- An item with a holder is a condition on the lease. One with n is on the version, where 0 is none.
when 'commit' then
    select group_concat(@entry@ separator ';') into detail from @entries@
    where (j.holder is not null and not (e.lease <=> unhex(j.holder) and @held@))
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
