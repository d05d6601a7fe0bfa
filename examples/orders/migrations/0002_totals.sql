CREATE TABLE totals (
    customer text PRIMARY KEY,
    orders   integer NOT NULL,
    items    integer NOT NULL
);

-- The orders from before there were events.
INSERT INTO totals SELECT customer, count(*), sum(quantity) FROM orders WHERE NOT cancelled GROUP BY customer;
