"""A length of time, such as a timeout."""


def seconds(amount: float) -> str:
    return f"{amount / 60:g} min" if amount >= 120 and amount % 60 == 0 else f"{round(amount, 1):g} s"
