-- The server waits for a lock in whole seconds. This tries for "amount" microseconds, and then
-- answers with the items that it could lock.
set moment = @clock@;
probe: loop
    -- MySQL needs the table named, and MariaDB cannot read that.
    select count(*), group_concat(j.place) into ours, detail from @entries@
    for update /*!80000 of e */ skip locked;
    select count(*) into matched from @entries@;
    if ours >= matched then
        set detail = null;
        leave probe;
    end if;
    rollback and no chain no release;
    if @clock@ not between moment and moment + amount - 1 then
        set outcome = 'unlocked';
        leave attempt;
    end if;
    do sleep(0.005);
    set transaction isolation level read committed;
    start transaction;
end loop;
