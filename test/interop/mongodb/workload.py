"""The changes. Each hazard has a collection of its own, so that a failure names its cause."""

import math
from datetime import datetime, timedelta
from uuid import UUID

from bson import Decimal128, Int64, ObjectId, Regex, Timestamp

ACCOUNTS = 800
IDS = [
    lambda n: n,
    # Past 2^53, where neighbours are one number to a double.
    lambda n: Int64(2**53 + n // 9),
    lambda n: n + 0.5,
    lambda n: f'ü "{n}"',
    lambda n: ObjectId(f"65a{n:021x}"),
    lambda n: UUID(int=n),
    lambda n: n.to_bytes(4, "big"),
    lambda n: datetime(2026, 1, 1) + timedelta(milliseconds=n),
    lambda n: {"region": "eu", "number": n},
]


def account_id(n):
    return IDS[n % len(IDS)](n)


def amount(chance):
    return Decimal128(f"{chance.randrange(-10**24, 10**24)}.{chance.randrange(10**9):09}")


def account(chance):
    return {
        "name": f'Zoë 😀 "\\\n\t{chance.randrange(99)}',
        "active": chance.random() < 0.5,
        "visits": chance.randrange(2**31),
        "debt": Int64(-(2**63) + chance.randrange(1000)),
        "balance": amount(chance),
        "score": chance.random() * 10 ** chance.randrange(-12, 12),
        "born": datetime(1950, 1, 1) + timedelta(milliseconds=chance.randrange(3 * 10**12)),
        "owner": ObjectId(chance.randbytes(12)),
        "token": UUID(bytes=chance.randbytes(16)),
        "photo": chance.randbytes(chance.randrange(60)),
        "tick": Timestamp(1700000000, chance.randrange(99)),
        "filter": Regex("^a.*", "i"),
        "nothing": None,
        "address": {"town": "Besançon", "floor": chance.randrange(9), "rent": {"due": amount(chance)}},
        "tags": [Int64(2**53 + 1), "x", [datetime(2026, 1, 1), 2.5], {}],
    }


def change_account(accounts, chance):
    one = {"_id": account_id(chance.randrange(ACCOUNTS))}
    match chance.randrange(8):
        case 0 | 1 | 2:
            accounts.replace_one(one, account(chance), upsert=True)
        case 3:
            accounts.update_one(one, {"$set": {"balance": amount(chance)}, "$unset": {"photo": 1}})
        case 4:
            accounts.update_one(one, {"$inc": {"address.floor": 1}, "$push": {"tags": chance.randrange(9)}})
        case 5:
            accounts.update_one(one, {"$pop": {"tags": 1}, "$unset": {"address.rent": 1}})
        case 6:
            accounts.update_one(one, {"$inc": {"debt": 1}})
        case 7:
            accounts.delete_one(one)


def change_reading(readings, chance):
    one = {"_id": chance.randrange(200)}
    values = [math.nan, math.inf, -math.inf, Decimal128("NaN"), chance.randrange(4000) / 4]
    if chance.randrange(2):
        reading = {"value": chance.choice(values), "history": chance.choices(values, k=3), "note": "NaN, Infinity"}
        readings.replace_one(one, reading, upsert=True)
    else:
        readings.update_one(one, {"$set": {"value": chance.choice(values)}})


def change_cart(carts, chance):
    """The delete usually comes before Debezium looks the document up, and the update is then sent without it."""
    one = {"_id": chance.randrange(1000)}
    carts.replace_one(one, {"total": amount(chance), "lines": {"count": 0}}, upsert=True)
    if chance.randrange(2):
        carts.update_one(one, {"$inc": {chance.choice(["lines.count", "views"]): 1}})
        carts.delete_one(one)


def change_orders(orders, chance, session):
    """Changes two documents several times. An _id cannot be updated, so a key changes by a delete and an insert."""
    pair = [{"_id": n} for n in chance.sample(range(600), 2)]
    for _ in range(5):
        one, other = chance.sample(pair, 2)
        match chance.randrange(6):
            case 0 | 1 | 2:
                orders.replace_one(one, {"total": amount(chance), "step": 0}, upsert=True, session=session)
            case 3:
                orders.update_one(one, {"$inc": {"step": 1}}, session=session)
            case 4:
                orders.delete_one(one, session=session)
            case 5:
                if moved := orders.find_one_and_delete(one, session=session):
                    orders.replace_one(other, moved | other, upsert=True, session=session)
    if chance.randrange(10) == 0:
        session.abort_transaction()


def in_transaction(shop, work):
    with shop.client.start_session() as session:
        session.with_transaction(work)


def take_turn(shop, chance):
    change_account(shop.accounts, chance)
    match chance.randrange(4):
        case 0:
            change_reading(shop.readings, chance)
        case 1:
            change_cart(shop.carts, chance)
        case _:
            in_transaction(shop, lambda session: change_orders(shop.orders, chance, session))


def large_transaction(shop, chance):
    """The shift gives every document the key that another had."""
    ledger = shop.ledger

    def work(session):
        ledger.insert_many([{"_id": n, "amount": amount(chance)} for n in range(300, 600)], session=session)
        ledger.update_many({"_id": {"$mod": [2, 0]}}, {"$set": {"amount": amount(chance)}}, session=session)
        shifted = [each | {"_id": each["_id"] + 1} for each in ledger.find(session=session)]
        ledger.delete_many({}, session=session)
        ledger.insert_many(shifted, session=session)
        ledger.delete_many({"_id": {"$mod": [5, 0]}}, session=session)
        ledger.update_many({"_id": {"$mod": [3, 0]}}, {"$set": {"checked": True}}, session=session)

    in_transaction(shop, work)


def fill(shop, chance):
    """Documents for the snapshot. No later change touches the last of the accounts."""
    shop.accounts.insert_many({"_id": account_id(n)} | account(chance) for n in range(ACCOUNTS // 2, ACCOUNTS + 90))
    shop.ledger.insert_many({"_id": n, "amount": amount(chance)} for n in range(300))
    shop.readings.insert_one({"_id": -1, "value": math.nan, "history": [math.inf, -math.inf]})
    for _ in range(200):
        take_turn(shop, chance)
