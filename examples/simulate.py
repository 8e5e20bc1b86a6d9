"""Write the made-up tables that the manual's how-tos use into the current folder.

sales.csv is two years of a growing shop's daily sales, and next-month.csv the 30 days after them.
loans.csv and loans-test.csv are alike. loans-downturn.csv comes from a time of higher debts, in
which borrowers in the north also default more often than they used to.
"""

import csv
import math
import random
from datetime import date, timedelta
from pathlib import Path

FIRST_DAY = date(2023, 1, 1)
WEEKDAY_EFFECTS = (-15, -20, -10, 0, 20, 45, -20)


def sales(day: int) -> dict:
    """Return one day's row: a trend, a weekly pattern, a promotion and noise."""
    when, promotion = FIRST_DAY + timedelta(day), random.random() < 0.15
    mean = 200 + 0.4 * day + WEEKDAY_EFFECTS[when.weekday()] + 50 * promotion
    return {"date": when, "promotion": promotion, "sales": round(random.gauss(mean, 12))}


def loan(number: int, downturn: bool = False) -> dict:
    """Return one loan's row. Its risk rises with debt and late payments, and falls with income."""
    income = round(random.lognormvariate(10.7, 0.4), -2)
    debt = round(random.lognormvariate(9.9 if downturn else 9.4, 0.6), -2)
    late = int(random.expovariate(1.0))
    region = random.choice(["east", "north", "south", "west"])
    log_odds = 2 * math.log(debt / income) + 0.6 * late + 3 * (downturn and region == "north")
    return {
        "id": f"L{number:05}",
        "income": int(income),
        "debt": int(debt),
        "late_payments": late,
        "region": region,
        "defaulted": "yes" if random.random() < 1 / (1 + math.exp(-log_odds)) else "no",
    }


def write(name: str, rows: list[dict]) -> None:
    """Write rows as a CSV file."""
    with Path(name).open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    random.seed(0)
    write("sales.csv", [sales(day) for day in range(731)])
    write("next-month.csv", [sales(day) for day in range(731, 761)])
    write("loans.csv", [loan(number) for number in range(2000)])
    write("loans-test.csv", [loan(number) for number in range(2000, 3000)])
    write("loans-downturn.csv", [loan(number, downturn=True) for number in range(3000, 5000)])
