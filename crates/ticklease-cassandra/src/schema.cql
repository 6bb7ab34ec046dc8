CREATE TABLE IF NOT EXISTS {table} (
    namespace text,
    key text,
    holder text,
    until timestamp,
    value blob,
    version bigint,
    format int,
    PRIMARY KEY (namespace, key)
) WITH compaction = {'class': 'LeveledCompactionStrategy'};
