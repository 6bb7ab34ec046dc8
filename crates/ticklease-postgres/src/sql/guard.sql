-- The functions, at revision @revision@. They must not replace those of a later one.
do $$ begin
    if to_regproc('@schema@.ticklease_revision') is not null then
        if @schema@.ticklease_revision() > @revision@ then
            raise 'the schema is at a later revision than @revision@; use the SQL of the newest ticklease';
        end if;
    end if;
end $$;
