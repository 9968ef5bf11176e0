"""The order of worded scales (agree, often, satisfied) and of bands (18-29, under $40k)."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

MOST_STEPS = 14

_NO_ANSWER = re.compile(
    r"(i )?(do not|dont|cant|cannot) (know|say|remember|recall)( .*)?|(i am |im )?not sure|unsure"
    r"|no (opinion|answer|response)|not (applicable|asked|answered|stated)|does not apply|n a|na|dk"
    r"|(i )?(would )?(prefer|rather) not( to)? (say|answer)|refused|unknown|unfamiliar( n a)?"
)
_MIDDLE = re.compile(r"neither .* n?or .*|neither|neutral|undecided|indifferent|mixed")
_DEGREES = {
    "slightly|a little|a bit|little|tend to|mildly": 1,
    "somewhat|moderately|fairly|rather|partly|probably": 2,
    "mostly|quite": 3,
    "very|strongly|highly|very much|very strongly": 5,
    "extremely|completely|totally|definitely|absolutely|fully": 6,
}
_PLAIN_DEGREE = 4
_DENIALS = {"not at all": -6, "not": -4, "not very|not too|not so|not that": -1}
_OPPOSITES = {"oppose": "support", "sad": "happy", "difficult": "easy", "negative": "positive"}
_ATTITUDES = re.compile(
    r"agree|satisfied|likely|important|favou?rabl[ey]|interested|comfortable|happy|familiar"
    r"|confident|concerned|worried|useful|helpful|effective|approve|like|support|easy|positive"
    r"|willing|relevant|safe|well|true"
)
#: Each from its low end. Words that are joined by | take one place.
_LADDERS = [
    "never|not at all, almost never|hardly ever|very rarely, rarely|seldom|rarely never, "
    "occasionally|once in a while, sometimes|some of the time, about half the time, fairly often, "
    "often|frequently|regularly, usually|most of the time, very often|very frequently, "
    "almost always|nearly always, always|all the time|all of the time",
    "never, less often, yearly|annually|once a year, a few times a year, quarterly, "
    "less than monthly|less than once a month, monthly|once a month, a few times a month, "
    "weekly|once a week, a few times a week|several times a week, daily|every day|once a day, "
    "several times a day",
    "terrible|awful, very poor|very bad, poor|bad, below average, fair, "
    "average|ok|okay|neutral|acceptable, above average, good, very good, excellent, outstanding",
    "none, very low, low, medium|moderate, high, very high",
    "none|none at all|not at all, not much|very little, a little|slightly, some|somewhat, "
    "a moderate amount|a fair amount|moderately, quite a bit, a lot|very|very much, "
    "a great deal|extremely",
    "much worse, worse|somewhat worse, same|the same|about the same, better|somewhat better, "
    "much better",
]
_AMOUNT = r"[$€£]?\s*(\d+(?:,\d{3})*(?:\.\d+)?)\s*([km]\b)?"
_BAND = re.compile(
    rf"(?P<below><=?|≤|under|below|less than|up to)?(?P<above>>=?|≥|over|above|more than)?\s*"
    rf"{_AMOUNT}\s*(?:(?:-|–|to)\s*{_AMOUNT})?\s*(?P<unit>years?|yrs|hours?|%)?\s*"
    r"(?P<tail>\+|(?:or|and) (?:more|over|older|above|up|less|under|younger|below))?"
)


def is_no_answer(text: str) -> bool:
    """Whether it is a customary answer off the scale, such as "Don't know"."""
    return _NO_ANSWER.fullmatch(_bare(text)) is not None


def scale_order(texts: Iterable[str]) -> tuple[str, ...]:
    """The answers from low to high, if three or more form a scale and the rest are no answer."""
    steps = [text for text in texts if not is_no_answer(text)]
    if not 3 <= len(steps) <= MOST_STEPS:
        return ()
    words = list(map(_bare, steps))
    for places in (_degrees(words), *(_rungs(words, each) for each in _LADDERS), _bands(steps)):
        if len(set(places)) == len(steps):
            return tuple(text for _, text in sorted(zip(places, steps, strict=True)))
    return ()


def _bare(text: str) -> str:
    text = re.sub(r"['’]|\(neutral\)|^\s*\d{1,2}\s*[-.):=]\s*", "", text.casefold())
    return " ".join(re.findall(r"\w+", text))


def _rungs(words: Sequence[str], ladder: str) -> list[float]:
    places = {word: at for at, rung in enumerate(ladder.split(", ")) for word in rung.split("|")}
    return [places[word] for word in words if word in places]


def _degrees(words: Sequence[str]) -> list[float]:
    """The strength of each answer, if all are degrees of one attitude or of its opposite."""
    places: list[float] = []
    attitudes = set()
    for word in words:
        if _MIDDLE.fullmatch(word):
            places.append(0)
            continue
        degree, word = _PLAIN_DEGREE, re.sub(r"^not (\w+) at all$", r"not at all \1", word)
        for adverbs, strength in (_DENIALS | _DEGREES).items():
            if found := re.fullmatch(rf"(?:{adverbs}) (\w+)|(\w+) (?:{adverbs})", word):
                degree, word = strength, found[1] or found[2]
                break
        attitude = _OPPOSITES.get(word) or re.sub("^(dis|un|in(?=eff)|ir)", "", word)
        if not _ATTITUDES.fullmatch(attitude):
            return []
        attitudes.add(attitude)
        places.append(degree if attitude == word else -degree)
    return places if len(attitudes) == 1 else []


def _bands(texts: Sequence[str]) -> list[float]:
    """The lower end of each, if all are stretches of one quantity and no two overlap."""
    spans = []
    for text in texts:
        if not (band := _BAND.fullmatch(text.casefold().strip())):
            return []
        first, unit, second, last_unit = band.groups()[2:6]
        low = _amount(first, unit or (last_unit if "," not in first else None))
        high, tail = _amount(second, last_unit) if second else low, band["tail"] or ""
        if band["below"] or tail.endswith(("less", "under", "younger", "below")):
            low = -math.inf
        elif band["above"] or tail:
            high = math.inf
        spans.append((low, high))
    ordered = sorted(spans)
    apart = all(a[0] <= a[1] <= b[0] for a, b in pairwise(ordered))
    is_banded = sum(low < high for low, high in spans) >= 2
    return [ordered.index(span) for span in spans] if apart and is_banded else []


def _amount(digits: str, unit: str | None) -> float:
    return float(digits.replace(",", "")) * {"k": 1e3, "m": 1e6}.get(unit or "", 1)
