CREATE TABLE cluster (
    epoch INTEGER NOT NULL,
    last_job INTEGER NOT NULL,
    -- The longest that any run stayed in the queue. It bounds how far past a window's end a search must look.
    longest_stay INTEGER NOT NULL,
    -- Runs that ended before this no longer count among a blob's users.
    blobs_needed_since INTEGER NOT NULL
) STRICT;
INSERT INTO cluster VALUES (0, 0, 0, 0);

CREATE TABLE run (
    -- The job id above 31 bits of attempt, so that a job's runs lie together and new jobs are appended.
    key INTEGER PRIMARY KEY,
    array_id INTEGER,
    task INTEGER,
    uid INTEGER NOT NULL,
    submitted INTEGER NOT NULL,
    -- The largest integer for as long as the run is live.
    ended INTEGER NOT NULL,
    script INTEGER,
    environment INTEGER,
    owner INTEGER NOT NULL,
    request INTEGER NOT NULL,
    needs INTEGER NOT NULL,
    record BLOB NOT NULL
) STRICT;
CREATE INDEX run_by_end ON run (ended, submitted, uid);
CREATE INDEX run_by_array ON run (array_id, task) WHERE array_id IS NOT NULL;

-- Owners, requests and needs: large, seldom changed, and shared by many runs.
CREATE TABLE part (id INTEGER PRIMARY KEY, hash BLOB NOT NULL UNIQUE, record BLOB NOT NULL) STRICT;

-- The body has a table of its own, so that counting a user does not write it again.
CREATE TABLE blob (id INTEGER PRIMARY KEY, hash BLOB NOT NULL UNIQUE, users INTEGER NOT NULL) STRICT;
CREATE INDEX blob_unused ON blob (id) WHERE users = 0;
CREATE TABLE blob_body (id INTEGER PRIMARY KEY, body BLOB NOT NULL) STRICT;

CREATE TRIGGER run_added AFTER INSERT ON run
WHEN new.ended >= (SELECT blobs_needed_since FROM cluster)
BEGIN
    UPDATE blob SET users = users + 1 WHERE id IN (new.script, new.environment);
END;

CREATE TRIGGER run_changed AFTER UPDATE ON run
WHEN (old.script, old.environment) IS NOT (new.script, new.environment)
    OR min(old.ended, new.ended) < (SELECT blobs_needed_since FROM cluster)
BEGIN
    UPDATE blob SET users = users - 1
    WHERE id IN (old.script, old.environment) AND old.ended >= (SELECT blobs_needed_since FROM cluster);
    UPDATE blob SET users = users + 1
    WHERE id IN (new.script, new.environment) AND new.ended >= (SELECT blobs_needed_since FROM cluster);
END;

CREATE TABLE node (name TEXT PRIMARY KEY, record BLOB NOT NULL) STRICT;
CREATE TABLE reservation (name TEXT PRIMARY KEY, record BLOB NOT NULL) STRICT;

CREATE TABLE step (
    run INTEGER NOT NULL,
    -- The interactive step is -1.
    number INTEGER NOT NULL,
    running INTEGER NOT NULL,
    record BLOB NOT NULL,
    PRIMARY KEY (run, number)
) STRICT;
CREATE INDEX step_running ON step (run) WHERE running;
