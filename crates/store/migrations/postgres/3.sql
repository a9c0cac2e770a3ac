-- The tables of SQLite's format 3, whose migrations say what the columns mean.
CREATE TABLE cluster (last_job bigint NOT NULL);
INSERT INTO cluster VALUES (0);

-- With room in each page, a job's start changes no index.
CREATE TABLE run (
    key bigint PRIMARY KEY,
    array_id bigint,
    task bigint,
    uid bigint NOT NULL,
    submitted bigint NOT NULL,
    ended bigint NOT NULL,
    script bigint,
    environment bigint,
    owner bigint NOT NULL,
    request bigint NOT NULL,
    needs bigint NOT NULL,
    record bytea NOT NULL
) WITH (fillfactor = 85);
CREATE INDEX run_by_end ON run (ended, submitted, uid);
CREATE INDEX run_by_array ON run (array_id, task) WHERE array_id IS NOT NULL;
CREATE INDEX run_by_owner ON run (uid, ended) WHERE ended < 9223372036854775807;
CREATE INDEX run_by_stay ON run (((ended - submitted) / 86400), ended, submitted, uid)
WHERE ended - submitted BETWEEN 86400 AND 4294967295;

CREATE TABLE part (id bigint PRIMARY KEY, hash bytea NOT NULL UNIQUE, record bytea NOT NULL);
CREATE TABLE blob (id bigint PRIMARY KEY, hash bytea NOT NULL UNIQUE, record bytea NOT NULL);

CREATE TABLE step (run bigint, number bigint, running bigint NOT NULL, record bytea NOT NULL, PRIMARY KEY (run, number));
CREATE INDEX step_running ON step (run) WHERE running = 1;

CREATE TABLE book (kind text, key bytea, record bytea, deleted bigint NOT NULL, PRIMARY KEY (kind, key));

-- `rowid` keeps the order in which rows were first written.
CREATE TABLE node (name text PRIMARY KEY, record bytea NOT NULL, rowid bigint GENERATED ALWAYS AS IDENTITY);
CREATE TABLE reservation (name text PRIMARY KEY, record bytea NOT NULL, rowid bigint GENERATED ALWAYS AS IDENTITY);
CREATE TABLE consumption (consumer bytea PRIMARY KEY, record bytea NOT NULL, rowid bigint GENERATED ALWAYS AS IDENTITY);
