"""Places an order for each line "ORDER TOTAL" of stdin, and prints the id of its event.

echo "order-42 19.99" | python producer.py postgresql:///shop
"""

import argparse
import sys

import psycopg

INSERT_EVENT = """
    INSERT INTO outbox_messages (event_type, message_key, payload)
    SELECT 'order.created', id, jsonb_build_object('order', id, 'total', total) FROM orders WHERE id = %s
    RETURNING id
"""


def place_order(connection: psycopg.Connection, order: str, total: str) -> str:
    """The order and its event commit together, or neither does."""
    with connection.transaction():
        connection.execute("INSERT INTO orders (id, total) VALUES (%s, %s)", (order, total))
        [(event_id,)] = connection.execute(INSERT_EVENT, (order,))
    return str(event_id)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database_url")
    with psycopg.connect(parser.parse_args().database_url, autocommit=True) as connection:
        for line in sys.stdin:
            match line.split():
                case [order, total]:
                    print(place_order(connection, order, total), flush=True)
                case []:
                    pass
                case _:
                    sys.exit('a line must be "ORDER TOTAL"')


if __name__ == "__main__":
    main()
