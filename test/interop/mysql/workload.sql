CREATE FUNCTION pick(n int) RETURNS int RETURN floor(rand() * n);
CREATE FUNCTION amount() RETURNS decimal(38, 9)
  RETURN cast(pick(2000000000) - 1000000000 AS decimal(38, 0)) * 1000000000000000 + pick(1000000000) * 0.000000001;

DELIMITER //

CREATE PROCEDURE open_account(one bigint)
BEGIN
  IF pick(8) = 0 THEN
    INSERT INTO accounts (id, name, active, balance) VALUES (one, '', false, 0);
  ELSE
    INSERT INTO accounts VALUES (
      one, concat('Zoë 😀 "\\\n\t', pick(99)), left('abcd', pick(5)), 'Besançon', repeat(hex(random_bytes(8)), pick(20)),
      pick(2), pick(256) - 128, pick(65536), pick(16777216) - 8388608, 4294967295 - pick(1000),
      -9223372036854775808 + pick(1000), 18446744073709551615 - pick(1000), amount(),
      (1000000000 + pick(1000000000)) * 10000000000000000000000000.0 + pick(1000000000) * 0.000000000000000000000000000001,
      -- A snapshot reads only six digits of a FLOAT.
      pick(4000) / 4, rand() * pow(10, pick(24) - 12),
      date '1950-01-01' + INTERVAL pick(30000) DAY,
      timestamp '1960-01-01 00:00:00' + INTERVAL floor(rand() * 3e15) MICROSECOND,
      timestamp '1960-01-01 00:00:00' + INTERVAL pick(2000000000) SECOND,
      now(6), sec_to_time(pick(6000000) - 3000000 + pick(1000000) * 0.000001), 1901 + pick(255), pick(2), pick(65536),
      1 + pick(2), pick(8), json_object('n', 9007199254740993 + pick(9), 'list', json_array(1, 2.5e0, NULL, 'é')),
      random_bytes(4), random_bytes(1 + pick(16)), random_bytes(1 + pick(200)));
  END IF;
END //

CREATE PROCEDURE change_rows(one bigint, owner int, article varchar(8), cart int)
BEGIN
  DECLARE action int DEFAULT pick(20);
  DECLARE another int DEFAULT pick(800);
  -- A duplicate key undoes the statement, and a deadlock the transaction.
  DECLARE CONTINUE HANDLER FOR 1062, 1213 BEGIN END;
  CASE
    WHEN action < 4 THEN CALL open_account(one);
    WHEN action < 7 THEN UPDATE accounts SET balance = amount(), seen = now(6) WHERE id = one;
    WHEN action = 7 THEN UPDATE accounts SET profile = json_set(profile, '$.n', another), notes = NULL WHERE id = one;
    WHEN action = 8 THEN UPDATE accounts SET id = 9007199254740992 + another WHERE id = one;
    WHEN action = 9 THEN DELETE FROM accounts WHERE id = one;
    WHEN action < 14 THEN INSERT INTO items VALUES (owner, article, pick(9)) ON DUPLICATE KEY UPDATE quantity = quantity + 1;
    WHEN action = 14 THEN UPDATE items SET account = another % 40 WHERE account = owner AND sku = article;
    WHEN action = 15 THEN DELETE FROM items WHERE account = owner AND sku = article;
    WHEN action < 19 THEN REPLACE INTO carts VALUES (cart, if(pick(9) > 0, pick(100000) * 0.01, NULL));
    ELSE DELETE FROM carts WHERE id = cart;
  END CASE;
END //

-- The statements of a transaction choose among the same three rows, so that many change one row more than once.
CREATE PROCEDURE transact(transactions int, seed int)
BEGIN
  DECLARE one bigint;
  DECLARE owner, cart, statements int;
  DECLARE article varchar(8);
  SET rand_seed1 = seed * 7654321, rand_seed2 = seed * 1234567;
  SET SESSION transaction_isolation = 'READ-COMMITTED';
  WHILE transactions > 0 DO
    -- Past 2^53, where neighbours are one number to a double.
    SET one = 9007199254740992 + pick(800), owner = pick(40), cart = pick(3000), statements = 6;
    SET article = elt(1 + pick(8), 'a', 'A', 'b"c', 'ü', 'd,e', '1', '01', 'x y');
    START TRANSACTION;
    WHILE statements > 0 DO
      CALL change_rows(one, owner, article, cart);
      SET statements = statements - 1;
    END WHILE;
    IF pick(10) = 0 THEN ROLLBACK; ELSE COMMIT; END IF;
    SET transactions = transactions - 1;
  END WHILE;
END //

DELIMITER ;

-- Rows for the snapshot.
CALL transact(400, 1);
INSERT INTO ledger WITH RECURSIVE ids (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM ids WHERE n < 300)
  SELECT n, amount(), hex(random_bytes(32)) FROM ids;
INSERT INTO compressed_ledger SELECT * FROM ledger;
