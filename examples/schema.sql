-- The examples' own tables. The producer writes the first, and each consumer its rows of the second.
CREATE TABLE IF NOT EXISTS orders (
    id text PRIMARY KEY,
    total numeric NOT NULL
);

CREATE TABLE IF NOT EXISTS sales (
    projection text PRIMARY KEY,
    orders bigint NOT NULL,
    total numeric NOT NULL
);
