CREATE TABLE IF NOT EXISTS orders (
    id        integer PRIMARY KEY,
    customer  text    NOT NULL,
    item      text    NOT NULL,
    quantity  integer NOT NULL,
    cancelled boolean NOT NULL DEFAULT false,
    placed_at text    NOT NULL
);
CREATE INDEX IF NOT EXISTS orders_by_customer ON orders (customer, id);
