-- The application's own tables. ticklease creates what it needs by itself.
create table charges (
    night timestamptz,
    page int,
    primary key (night, page)
);

create table reports (
    tick timestamptz not null,
    charges bigint not null
);
