"""Runs one command against the test's MongoDB: client.py PORT COMMAND [ARGUMENT...]"""

import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from pymongo import MongoClient

import workload
from plain import plain_json

port, command, *arguments = sys.argv[1:]
client = MongoClient("127.0.0.1", int(port), directConnection=True, uuidRepresentation="standard", w=1)
shop = client.shop


def ping():
    client.admin.command("ping")


def initiate():
    client.admin.command("replSetInitiate", {"_id": "rs0", "members": [{"_id": 0, "host": f"127.0.0.1:{port}"}]})
    while not client.admin.command("hello")["isWritablePrimary"]:
        time.sleep(0.1)


def fill():
    workload.fill(shop, random.Random(0))


def transact(count, seed):
    def take_turns(number):
        chance = random.Random(f"{seed} {number}")
        for _ in range(int(count)):
            workload.take_turn(shop, chance)

    with ThreadPoolExecutor(4) as clients:
        list(clients.map(take_turns, range(4)))


def large_transaction():
    workload.large_transaction(shop, random.Random(0))


def empty_carts():
    shop.carts.delete_many({})


def finish():
    shop.finish.insert_one({})


def rows(collection):
    for document in shop[collection].find():
        print(plain_json(document))


globals()[command](*arguments)
