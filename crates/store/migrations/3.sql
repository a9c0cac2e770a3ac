-- Nothing counts a blob's users any more: unused ones are found by a sweep.
DROP TRIGGER run_added;
DROP TRIGGER run_changed;
ALTER TABLE blob RENAME TO blob_head;
CREATE TABLE blob (id INTEGER PRIMARY KEY, hash BLOB NOT NULL UNIQUE, record BLOB NOT NULL) STRICT;
INSERT INTO blob SELECT id, hash, body FROM blob_head JOIN blob_body USING (id);
DROP TABLE blob_head;
DROP TABLE blob_body;
ALTER TABLE cluster DROP COLUMN blobs_needed_since;

-- The runs that stayed in the queue for a day or more, by whole days. One that touches a window has ended at most
-- that long after it.
CREATE INDEX run_by_stay ON run ((ended - submitted) / 86400, ended, submitted, uid)
WHERE ended - submitted BETWEEN 86400 AND 4294967295;
ALTER TABLE cluster DROP COLUMN longest_stay;

DROP INDEX step_running;
CREATE INDEX step_running ON step (run) WHERE running = 1;
