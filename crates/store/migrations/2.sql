-- Accounts, users, associations and QOS. A deleted record keeps its row, so that its id is not given again
-- and what a new cluster starts with does not come back.
CREATE TABLE book (
    kind TEXT NOT NULL,
    key BLOB NOT NULL,
    record BLOB,
    deleted INTEGER NOT NULL,
    PRIMARY KEY (kind, key)
) STRICT;

CREATE TABLE consumption (consumer BLOB PRIMARY KEY, record BLOB NOT NULL) STRICT;

-- For what a user's latest jobs used. A run enters it only when it leaves the queue.
CREATE INDEX run_by_owner ON run (uid, ended) WHERE ended < 0x7fffffffffffffff;
