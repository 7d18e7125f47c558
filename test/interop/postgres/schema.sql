-- Default replica identity: a delete carries the key and filler, and an unchanged TOAST value is a placeholder.
CREATE TABLE accounts (
  id bigint PRIMARY KEY,
  name text NOT NULL,
  active boolean NOT NULL,
  balance numeric(38, 9) NOT NULL,
  ratio numeric,
  score double precision,
  seen timestamptz,
  due timestamp,
  born date,
  doc text,
  -- Whether `doc` last changed its key without being written, which no reader of the stream can follow.
  doc_left_behind boolean NOT NULL DEFAULT false
);
ALTER TABLE accounts ALTER doc SET STORAGE EXTERNAL;

CREATE TABLE items (account int, sku text, quantity int NOT NULL, note text, PRIMARY KEY (sku, account));
ALTER TABLE items ALTER note SET STORAGE EXTERNAL, REPLICA IDENTITY FULL;

CREATE TABLE carts (id int PRIMARY KEY, total numeric(10, 2) DEFAULT 9.99);
CREATE TABLE finish (id int PRIMARY KEY);

CREATE FUNCTION pick(n int) RETURNS int LANGUAGE sql AS 'SELECT floor(random() * n)::int';
CREATE FUNCTION toasted() RETURNS text LANGUAGE sql AS 'SELECT repeat(md5(random()::text), 70)';
CREATE FUNCTION amount() RETURNS numeric LANGUAGE sql AS
  'SELECT (pick(2000000000) - 1000000000)::numeric * 1000000000000000 + pick(1000000000) * 0.000000001';

CREATE FUNCTION change() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  -- Past 2^53, where neighbours are one number to a double.
  one bigint := 9007199254740992 + pick(800);
  another bigint := 9007199254740992 + pick(800);
  owner int := pick(40);
  article text := (ARRAY['a', 'A', 'b"c', 'ü', 'd,e', '1', '01', 'x y'])[1 + pick(8)];
  cart int := pick(3000);
  action int := pick(20);
BEGIN
  CASE
    WHEN action < 4 THEN
      INSERT INTO accounts (id, name, active, balance, ratio, score, seen, due, born, doc)
      VALUES (one, E'Zoë "\\\n' || pick(99), pick(2) = 0, amount(), round(random()::numeric, pick(15)), random() * 10 ^ (pick(60) - 30),
        clock_timestamp(), timestamp '1960-01-01' + random() * interval '100 years', date '1950-01-01' + pick(30000), toasted())
      ON CONFLICT (id) DO UPDATE SET name = excluded.name, ratio = NULL;
    WHEN action < 8 THEN UPDATE accounts SET balance = amount(), seen = clock_timestamp() WHERE id = one;
    WHEN action = 8 THEN UPDATE accounts SET doc = CASE WHEN pick(4) > 0 THEN toasted() END, doc_left_behind = false WHERE id = one;
    WHEN action = 9 THEN UPDATE accounts SET id = another, doc_left_behind = doc IS NOT NULL WHERE id = one AND id <> another;
    WHEN action = 10 THEN DELETE FROM accounts WHERE id = one;
    WHEN action < 14 THEN
      INSERT INTO items VALUES (owner, article, pick(9), CASE WHEN pick(3) = 0 THEN toasted() END)
      ON CONFLICT (sku, account) DO UPDATE SET quantity = items.quantity + 1;
    WHEN action = 14 THEN UPDATE items SET account = pick(40) WHERE account = owner AND sku = article;
    WHEN action = 15 THEN DELETE FROM items WHERE account = owner AND sku = article;
    WHEN action < 19 THEN
      INSERT INTO carts VALUES (cart, CASE WHEN pick(9) > 0 THEN pick(100000) * 0.01 END)
      ON CONFLICT (id) DO UPDATE SET total = excluded.total;
    ELSE DELETE FROM carts WHERE id = cart;
  END CASE;
EXCEPTION WHEN unique_violation THEN
END $$;

-- The cells in which rows given as JSON differ from a table. PostgreSQL reads the values, so it is the judge.
CREATE TABLE given (line jsonb);
CREATE FUNCTION differences(relation regclass, key text) RETURNS TABLE (name text, stored jsonb, claimed jsonb) LANGUAGE plpgsql AS $$
BEGIN
  RETURN QUERY EXECUTE format(
    'WITH copy AS (SELECT r.* FROM given, jsonb_populate_record(NULL::%1$s, line) r),
       pairs AS (SELECT to_jsonb(a) a, to_jsonb(b) b FROM %1$s a FULL JOIN copy b USING (%2$s))
     SELECT name, a, b FROM pairs, jsonb_object_keys(coalesce(a, b)) name WHERE a -> name IS DISTINCT FROM b -> name',
    relation, key);
END $$;

-- Rows for the snapshot.
SELECT setseed(0.25);
SELECT count(change()) FROM generate_series(1, 1500);
UPDATE accounts SET doc_left_behind = false;
