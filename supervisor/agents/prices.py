"""What model calls cost: as their CLI reports it, or else by the config's prices, or else by those of genai-prices."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from msgspec import Struct

from supervisor.agents.usage import ModelUsage
from supervisor.model.amounts import Amounts, Unit
from supervisor.model.prices import UNNAMED_MODEL, Price

LONGEST_NAME = 100
NOTHING_USED = Amounts(tokens=0, dollars=0)  # which is not the same as nothing reported


class Bill(Struct, frozen=True):
    """`used` states only what was reported. Its dollars leave out the models that are `unpriced`."""

    used: Amounts = Amounts()
    unpriced: tuple[str, ...] = ()
    unreported: tuple[Unit, ...] = ()  # of these, `used` has only what the agents before the last reported

    def __add__(self, other: "Bill") -> "Bill":
        return Bill(self.used + other.used, tuple(dict.fromkeys(self.unpriced + other.unpriced)))


def bill_for(usages: Iterable[ModelUsage], prices: Mapping[str, Price], model: str = "") -> Bill:
    """`model` stands in where a call names none."""
    bill = Bill()
    for usage in usages:
        name = (usage.model or model or UNNAMED_MODEL)[:LONGEST_NAME]
        dollars = usage.dollars if usage.dollars is not None or not usage.tokens else _cost(usage, name, prices)
        bill += Bill(Amounts(tokens=usage.tokens, dollars=dollars), (name,) if dollars is None and usage.tokens else ())
    return bill


def load_prices() -> None:
    """Loading takes about a second, for which a meter must not look away."""
    _list_price(ModelUsage(input=1), "any")


def has_price(model: str, prices: Mapping[str, Price]) -> bool:
    return _cost(ModelUsage(input=1), model, prices) is not None


def cost_at(price: Price, usage: ModelUsage) -> float:
    fresh = max(0, usage.input - usage.cache_read - usage.cache_write)
    read, write = (price.input if each is None else each for each in (price.cache_read, price.cache_write))
    return (
        fresh * price.input + usage.cache_read * read + usage.cache_write * write + usage.output * price.output
    ) / 1e6


def _cost(usage: ModelUsage, model: str, prices: Mapping[str, Price]) -> float | None:
    return cost_at(prices[model], usage) if model in prices else _list_price(usage, model)


@lru_cache(maxsize=10_000)
def _list_price(usage: ModelUsage, model: str) -> float | None:
    if model == UNNAMED_MODEL:
        return None
    import genai_prices

    counts = genai_prices.Usage(
        input_tokens=max(usage.input, usage.cache_read + usage.cache_write),
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
        output_tokens=usage.output,
    )
    try:
        return float(genai_prices.calc_price(counts, model).total_price)
    except LookupError:
        return None
