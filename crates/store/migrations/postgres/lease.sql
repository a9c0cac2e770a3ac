-- Who leads. These two tables are the same in every format, since controllers of different releases share them.
CREATE TABLE lease (
    -- The key, so that a write can hold it without holding up the lease's renewal.
    epoch bigint PRIMARY KEY,
    holder text NOT NULL,
    expires timestamptz NOT NULL,
    -- The holder was shut down together with its cluster.
    dismissed boolean NOT NULL,
    cluster_name text NOT NULL,
    -- That of the other tables, or 0 before there are any.
    format bigint NOT NULL
);

CREATE TABLE standby (host text PRIMARY KEY, seen timestamptz NOT NULL);
