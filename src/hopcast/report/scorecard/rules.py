"""The rules by which one of our values agrees with a paper, or does not."""

import math
from dataclasses import dataclass
from typing import Literal

# A value may miss its mark by this share of it. With the support of its interval, it may miss by the wider.
MARGIN = 0.10
WIDE_MARGIN = 0.25

RuleName = Literal["equal", "near", "reaches", "lower", "higher", "no worse", "same", "limit"]
RULES: dict[RuleName, str] = {
    "equal": "Ours differs from the paper's value by less than one unit of the last digit that it prints.",
    "near": f"Ours is within {MARGIN:.0%} of the paper's value. Up to {WIDE_MARGIN:.0%} passes if our "
    "interval holds the paper's value.",
    "reaches": "Ours is better than the paper's value, or near it. "
    "For R², IoU and Γ, the margins are shares of the gap to 1.",
    "lower": "The whole interval of the gap lies below zero.",
    "higher": "The whole interval of the gap lies above zero.",
    "no worse": f"The first error is at most {MARGIN:.0%} above the second, and the gap's interval stays "
    f"under {WIDE_MARGIN:.0%} of the second.",
    "same": "As for no worse, but in both directions.",
    "limit": "Ours keeps to the limit with its whole interval. Where the paper has no number, we set it.",
}


class NotTestableError(Exception):
    """The results lack something that a claim is about."""


@dataclass(frozen=True)
class Value:
    """One of our numbers, with its 95% interval if it has one."""

    value: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, value: float, low: float = math.nan, high: float = math.nan) -> "Value":
        """From numbers of any type. An end that is NaN means that there is no interval."""
        if not math.isfinite(value):
            raise NotTestableError("The results have no value for it.")
        if math.isfinite(low) and math.isfinite(high):
            return cls(float(value), float(low), float(high))
        return cls(float(value))

    @property
    def ends(self) -> tuple[float, float]:
        """The interval, or the value twice if there is none."""
        if self.low is None or self.high is None:
            return self.value, self.value
        return self.low, self.high


@dataclass(frozen=True)
class Gap:
    """One score minus another."""

    difference: Value
    first: float
    second: float

    @property
    def ends(self) -> tuple[float, float]:
        if self.difference.low is None:
            raise NotTestableError("The results are too few to give the gap an interval.")
        return self.difference.ends


@dataclass(frozen=True)
class Check:
    """One comparison with a paper."""

    what: str
    paper: str
    """Its value, or what it says of the value."""
    ours: Value
    form: str
    """How our numbers are formatted, such as '.1f'."""
    rule: RuleName
    fault: str
    """Why it fails. Empty if it passes."""
    beside: str = ""
    """The two sides of a gap, or the baseline's value."""

    def _shown(self, number: float) -> str:
        return format(number, self.form).replace("-", "\N{MINUS SIGN}")

    @property
    def value_text(self) -> str:
        return self._shown(self.ours.value)

    @property
    def interval_text(self) -> str:
        return "" if self.ours.low is None else "({} to {})".format(*map(self._shown, self.ours.ends))


def equal(what: str, paper: float, ours: float, unit: float = 1, form: str = ",.0f") -> Check:
    """`unit` is that of the last digit that the paper prints."""
    fault = "" if agrees(paper, ours, unit) else f"ours is {ours:{form}}, and not {paper:{form}}"
    return Check(what, format(paper, form), Value.of(ours), form, "equal", fault)


def agrees(paper: float, ours: float, unit: float) -> bool:
    return round(abs(ours - paper) / unit, 6) < 1


def _miss(paper: float, ours: Value, scale: float) -> float:
    """Return by what share of `scale` ours lies above the paper's value, or 0 if it is near enough."""
    miss = (ours.value - paper) / scale
    low, high = ours.ends
    margin = WIDE_MARGIN if low <= paper <= high else MARGIN
    return miss if abs(miss) > margin else 0.0


def near(what: str, paper: float, ours: Value, form: str = ".1f") -> Check:
    miss = _miss(paper, ours, paper)
    fault = f"it is {abs(miss):.0%} {'above' if miss > 0 else 'below'} the paper's" if miss else ""
    return Check(what, format(paper, form), ours, form, "near", fault)


def reaches_error(what: str, paper: float, ours: Value, beside: str = "") -> Check:
    miss = _miss(paper, ours, paper)
    fault = f"it is {miss:.0%} above the paper's" if miss > 0 else ""
    return Check(what, f"{paper:g}", ours, ".1f", "reaches", fault, beside)


def reaches_share(what: str, paper: float, ours: Value, beside: str = "") -> Check:
    """For a share that the paper rounds to two digits, which leaves little of the gap from 0.99 to 1."""
    least = paper - 0.005
    fault = f"it is {paper - ours.value:.2f} below the paper's" if _miss(least, ours, 1 - least) < 0 else ""
    return Check(what, f"{paper:.2f}", ours, ".2f", "reaches", fault, beside)


def reaches_r_squared(what: str, paper: float, ours: Value, beside: str = "") -> Check:
    miss = _miss(paper, ours, 1 - paper)
    fault = f"it leaves {1 - miss:.1f} times as much variance unexplained" if miss < 0 else ""
    return Check(what, f"{paper:.4f}", ours, ".4f", "reaches", fault, beside)


def _of_gap(what: str, paper: str, gap: Gap, digits: int, rule: RuleName, fault: str) -> Check:
    sides = f"{gap.first:.{digits}f} against {gap.second:.{digits}f}"
    return Check(what, paper, gap.difference, f"+.{digits}f", rule, fault, sides)


def _sign_fault(confirmed: bool, refuted: bool) -> str:
    if confirmed:
        return ""
    return "the opposite holds" if refuted else "the gap cannot be told from noise"


def lower(what: str, gap: Gap, digits: int = 1) -> Check:
    low, high = gap.ends
    return _of_gap(what, "below 0", gap, digits, "lower", _sign_fault(high < 0, low > 0))


def higher(what: str, gap: Gap, digits: int = 1) -> Check:
    low, high = gap.ends
    return _of_gap(what, "above 0", gap, digits, "higher", _sign_fault(low > 0, high < 0))


def _excess_fault(excess: float, furthest: float, scale: float) -> str:
    if excess > MARGIN * scale:
        return f"the gap is over {MARGIN:.0%} of the second error"
    return "the interval is too wide to show it" if furthest > WIDE_MARGIN * scale else ""


def no_worse(what: str, gap: Gap, digits: int = 1) -> Check:
    _, high = gap.ends
    fault = _excess_fault(gap.difference.value, high, gap.second)
    return _of_gap(what, "0 or less", gap, digits, "no worse", fault)


def same(what: str, gap: Gap, digits: int = 1) -> Check:
    fault = _excess_fault(abs(gap.difference.value), max(map(abs, gap.ends)), gap.second)
    return _of_gap(what, "about 0", gap, digits, "same", fault)


def limited(
    what: str,
    ours: Value,
    least: float = -math.inf,
    most: float = math.inf,
    form: str = ".1f",
    beside: str = "",
    is_the_papers: bool = False,
) -> Check:
    """`is_the_papers` says that the paper states the limit. Else we have put its words into a number."""
    if most == math.inf:
        limit = f"at least {least:g}"
    elif least == -math.inf:
        limit = f"at most {most:g}"
    else:
        limit = f"{least:g} to {most:g}"
    if not is_the_papers:
        limit += " (our limit)"
    low, high = ours.ends
    if not least <= ours.value <= most:
        fault = "it is beyond the limit"
    elif low < least or high > most:
        fault = "its interval crosses the limit"
    else:
        fault = ""
    return Check(what, limit, ours, form, "limit", fault, beside)
