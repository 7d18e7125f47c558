CREATE TABLE accounts (
  id bigint PRIMARY KEY,
  name varchar(40) NOT NULL,
  code char(4),
  town varchar(20) CHARACTER SET latin1,
  notes text,
  active boolean NOT NULL,
  tiny tinyint,
  small smallint unsigned,
  medium mediumint,
  visits int unsigned,
  debt bigint,
  serial_number bigint unsigned,
  balance decimal(38, 9) NOT NULL,
  wide decimal(65, 30),
  weight float,
  score double,
  born date,
  due datetime(6),
  opened datetime,
  seen timestamp(6),
  span time(6),
  vintage year,
  flag bit(1),
  mask bit(16),
  size enum('small', 'very large'),
  colours set('red', 'green', 'blue'),
  profile json,
  digest binary(4),
  token varbinary(16),
  photo blob
);
CREATE TABLE items (account int, sku varchar(8) COLLATE utf8mb4_bin, quantity int NOT NULL, PRIMARY KEY (sku, account));
CREATE TABLE carts (id int PRIMARY KEY, total decimal(10, 2) DEFAULT 9.99);
-- Each of these two has one writer, so that no large transaction is lost to a deadlock or hidden by a later change.
CREATE TABLE ledger (id int PRIMARY KEY, amount decimal(38, 9) NOT NULL, memo varchar(64) NOT NULL);
CREATE TABLE compressed_ledger LIKE ledger;
CREATE TABLE finish (id int PRIMARY KEY);

-- Each row as JSON, in the forms of docs/inputs.md. MySQL writes the values, so it is the judge.
CREATE FUNCTION base64(bytes blob) RETURNS text RETURN replace(to_base64(bytes), '\n', '');
CREATE VIEW accounts_lines AS SELECT json_object(
  'id', id, 'name', name, 'code', code, 'town', town, 'notes', notes, 'active', active, 'tiny', tiny, 'small', small,
  'medium', medium, 'visits', visits, 'debt', debt, 'serial_number', serial_number, 'balance', balance,
  'wide', cast(wide AS char), 'weight', weight, 'score', score, 'born', born,
  'due', date_format(due, '%Y-%m-%dT%T.%f'), 'opened', date_format(opened, '%Y-%m-%dT%T.000'),
  'seen', date_format(seen, '%Y-%m-%dT%T.%fZ'), 'span', cast(span AS char), 'vintage', vintage + 0, 'flag', flag = 1,
  'mask', base64(reverse(unhex(lpad(hex(mask), 4, '0')))), 'size', size, 'colours', colours, 'profile', cast(profile AS char),
  'digest', base64(digest), 'token', base64(token), 'photo', base64(photo)
) line FROM accounts;
CREATE VIEW items_lines AS SELECT json_object('account', account, 'sku', sku, 'quantity', quantity) line FROM items;
CREATE VIEW carts_lines AS SELECT json_object('id', id, 'total', total) line FROM carts;
CREATE VIEW ledger_lines AS SELECT json_object('id', id, 'amount', amount, 'memo', memo) line FROM ledger;
CREATE VIEW compressed_ledger_lines AS
  SELECT json_object('id', id, 'amount', amount, 'memo', memo) line FROM compressed_ledger;
