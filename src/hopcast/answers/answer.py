"""The one type in which every source answers. Each array has an entry for each flow.

An answer knows no limit and no verdict. What a source does not know has an infinite upper end.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from hopcast.base.arrays import Flags, Floats, Ints, Texts


class Basis(IntEnum):
    """The kind of evidence behind an answer. Where several confirm a limit, the highest is named."""

    NONE = 0
    ESTIMATE = 1
    """A formula that may err to either side. It never decides a verdict."""
    SIMULATION = 2
    STOCHASTIC_BOUND = 3
    PROOF = 4
    MEASURED_MODEL = 5
    """A model whose intervals come from its errors on measurements that it did not see."""
    MEASUREMENT = 6

    @property
    def text(self) -> str:
        return self.name.lower().replace("_", " ")


class Cause(IntEnum):
    """Why a flow is not confirmed. Where several apply, the highest is named."""

    NONE = 0
    NOT_CONFIRMED = 1
    POSSIBLE_OVERLOAD = 2
    UNKNOWN_DELAY = 3
    DISTANCE_ON_SOME_EQUAL_PATHS = 4
    QUEUEING = 5
    MEASURED = 6
    OVERLOAD = 7
    SHAPER = 8
    OWN_RATE = 9
    LINK_LOSS = 10
    DISTANCE = 11
    CUT_OFF = 12

    @property
    def text(self) -> str:
        return self.name.lower().replace("_", " ")


def texts(count: int, text: str = "") -> Texts:
    filled = np.empty(count, object)
    filled.fill(text)
    return filled


def texts_of(given: Iterable[str | None]) -> Texts:
    return np.array([text or "" for text in given], object)


def text_where(is_so: Flags, text: str) -> Texts:
    found = texts(len(is_so))
    found[is_so] = text
    return found


def first_text(first: Texts, second: Texts) -> Texts:
    return np.where(first.astype(bool), first, second)


class Interval(NamedTuple):
    low: Floats
    high: Floats

    @classmethod
    def unknown(cls, count: int) -> "Interval":
        return cls(np.zeros(count), np.full(count, np.inf))


@dataclass(frozen=True)
class Estimate:
    """What a source knows of one statistic."""

    value: Floats
    likely: Interval
    """The interval that is shown. Like the value, it is of the packets that arrive, and NaN if unknown."""
    sure: Interval
    """The interval that is judged. In a quantile and the maximum, a lost packet counts as infinitely late."""
    why_low: Texts
    """What to tell the user if the lower end breaks a limit, where the source has something to add."""
    why_high: Texts
    """What to tell the user if the upper end does not keep a limit."""
    unwidened: Interval
    """The sure interval before it was widened for something that the input leaves open."""
    why_widened: Texts
    """What to tell the user if only that widening keeps a limit from being settled."""

    @classmethod
    def of(cls, value: Floats, likely: Interval, sure: Interval) -> "Estimate":
        """A sure end that is NaN becomes unknown."""
        low = np.where(np.isnan(sure.low), 0.0, sure.low)
        high = np.where(np.isnan(sure.high), np.inf, sure.high)
        nothing = texts(len(value))
        return cls(value, likely, Interval(low, high), nothing, nothing, Interval(low, high), nothing)

    @classmethod
    def unknown(cls, count: int) -> "Estimate":
        nothing = np.full(count, np.nan)
        return cls.of(nothing, Interval(nothing, nothing), Interval.unknown(count))

    @classmethod
    def at_least(cls, low: Floats, why: Texts) -> "Estimate":
        ends = Interval(low, np.full(len(low), np.inf))
        return replace(cls.of(np.full(len(low), np.nan), ends, ends), why_low=why)

    @classmethod
    def at_most(cls, high: Floats) -> "Estimate":
        ends = Interval(np.zeros(len(high)), high)
        return cls.of(np.full(len(high), np.nan), ends, ends)

    def widened(self, sure: Interval, why: Texts | str) -> "Estimate":
        is_widened = (sure.high > self.sure.high) | (sure.low < self.sure.low)
        reasons = np.where(is_widened, np.asarray(why, object), self.why_widened)
        return replace(self, sure=sure, why_widened=reasons)

    def raised_to(self, high: Floats, why: Texts | str) -> "Estimate":
        """Return it with a sure upper end of at least `high`."""
        return self.widened(Interval(self.sure.low, np.maximum(self.sure.high, high)), why)

    def spanning(self, other: "Estimate", why: Texts | str) -> "Estimate":
        """Return it with intervals that hold the other's too, for when either may be the truth."""
        others_high = np.where(np.isnan(other.likely.high), np.inf, other.likely.high)
        likely = Interval(
            np.where(np.isnan(self.likely.low), np.nan, np.fmin(self.likely.low, other.likely.low)),
            np.maximum(self.likely.high, others_high),
        )
        sure = Interval(
            np.minimum(self.sure.low, other.sure.low), np.maximum(self.sure.high, other.sure.high)
        )
        return replace(self.widened(sure, why), likely=likely)


@dataclass(frozen=True)
class Answer:
    basis: Basis
    causes: Ints
    """The `Cause` to name if this answer shows a miss or has a doubt."""
    faults: Texts
    """What breaks a flow whatever its limits are, such as a cut."""
    doubts: Texts
    """What keeps any answer from confirming a flow."""
    caveats: Texts
    """What keeps a measured model from vouching for real equipment."""
    longest_s: Floats
    """What no packet that arrives takes longer than."""
    saw_no_loss: Flags
    """Whether a sample of its long run, in every case that the answer spans, lost none of its packets."""
    statistics: Mapping[str, Estimate] = field(default_factory=dict)

    @classmethod
    def of(cls, basis: Basis, count: int, cause: Cause = Cause.QUEUEING, **known: Any) -> "Answer":
        """Return an answer for `count` flows that says nothing but the `known` fields."""
        nothing = texts(count)
        empty = cls(
            basis,
            np.full(count, int(cause)),
            nothing,
            nothing,
            nothing,
            np.full(count, np.inf),
            np.zeros(count, bool),
        )
        return replace(empty, **known)

    def __len__(self) -> int:
        return len(self.causes)

    def estimate(self, statistic: str) -> Estimate:
        return self.statistics.get(statistic) or Estimate.unknown(len(self))

    def doubting(self, doubts: Texts) -> "Answer":
        return replace(self, doubts=first_text(self.doubts, doubts))

    def with_flows(self, flows: Ints, other: "Answer", rows: Ints) -> "Answer":
        """Return it with these `flows` replaced by the other's `rows`."""

        def put(own: Any, theirs: Any) -> Any:
            if isinstance(own, Interval):
                return Interval(put(own.low, theirs.low), put(own.high, theirs.high))
            if isinstance(own, Estimate):
                return Estimate(
                    **{name: put(array, getattr(theirs, name)) for name, array in vars(own).items()}
                )
            merged = own.copy()
            merged[flows] = theirs[rows]
            return merged

        names = dict.fromkeys([*self.statistics, *other.statistics])
        return Answer(
            self.basis,
            put(self.causes, other.causes),
            put(self.faults, other.faults),
            put(self.doubts, other.doubts),
            put(self.caveats, other.caveats),
            put(self.longest_s, other.longest_s),
            put(self.saw_no_loss, other.saw_no_loss),
            {name: put(self.estimate(name), other.estimate(name)) for name in names},
        )

    def spanning(self, other: "Answer", why: Texts) -> "Answer":
        """Return an answer that holds whichever of the two is the truth. `why` says what that depends on."""
        breaks_here = self.faults.astype(bool)
        breaks_there = other.faults.astype(bool)
        one_fault = why + ": at worst, " + first_text(self.faults, other.faults)
        doubts = np.where(breaks_here != breaks_there, one_fault, first_text(self.doubts, other.doubts))
        return replace(
            self,
            causes=np.where(breaks_here & ~breaks_there, other.causes, self.causes),
            faults=np.where(breaks_there, self.faults, texts(len(self))),
            doubts=doubts,
            caveats=first_text(self.caveats, other.caveats),
            longest_s=np.maximum(self.longest_s, other.longest_s),
            saw_no_loss=self.saw_no_loss & other.saw_no_loss,
            statistics={
                name: own.spanning(other.estimate(name), why) for name, own in self.statistics.items()
            },
        )

    def spanning_for(self, is_meant: Flags, other: "Answer", why: str) -> "Answer":
        """Return the same as `spanning` for some flows. The others keep their answers."""
        flows = np.flatnonzero(is_meant)
        return self.with_flows(flows, self.spanning(other, texts(len(self), why)), flows)
