"""What a column's name says about it. Names are matched word by word, without accents."""

import re
import unicodedata
from functools import lru_cache

# Things whose number is a code, and more whose names may run into "id".
_NUMBERED = (
    "account|acct|agent|article|branch|card|client|cust|customer|dept|emp|employee|household"
    "|invoice|member|participant|patient|phone|policy|product|respondent|shop|site|store|student"
    "|supplier|telephone|ticket|vendor"
)
_IDENTIFIED = (
    "case|child|class|device|doc|event|family|firm|group|hh|item|job|loan|movie|obj|object|order"
    "|org|passenger|pat|person|player|prod|rec|record|resp|response|row|sample|school|session"
    "|study|subj|subject|teacher|trans|transaction|tweet|user"
)
_POSTCODE = (
    "zip|zipcode|postcode|postalcode|postal|plz|postleitzahl|cep|postnummer|postnr|postinumero"
    "|pincode|psc|индекс|郵便番号|邮编|邮政编码|우편번호"
)
_PATTERNS = {
    # Whole numbers are codes, not quantities.
    "code": (
        r"(.* )?(id|uuid|guid|identifier|identifiant|kennung|ssn|isbn|sku)"
        r"|(id|cod|code|codigo|codice|kod) .*|(?!.* of code$)(.* )?(code|codigo|codice|kod)"
        rf"|(.* )?(({_NUMBERED}|{_IDENTIFIED})id|({_NUMBERED}) ?(code|no|nr|nbr|number|key))"
        rf"|(.* )?({_POSTCODE})( ?\d)?|(kunden|artikel|konto|filial) ?(nr|nummer)"
        r"|id(no|nr|num|number)|subj|subject|participant|patient|respondent"
    ),
    # They are codes if they also look like serial numbers.
    "serial": (
        r"(.* )?(number|num|nbr|no|nr|key|phone|\w*nummer|[cfgopsu]id)|numero .*"
        r"|(index|idx|row|rownames|obs|record|case|sample|serial)"
    ),
    # As pandas, R and spreadsheets save row names.
    "index": r"(unnamed|index level) \d+||row ?(names?|labels?|num|numbers?|no|nr)",
    "date": r"(.* )?(?<!to )date|(date|dt) .*",
    "birth": r"(.* )?(birth\w*|born|dob|geburt\w*|naissance|nacimiento|nascita|geboren)( .*)?",
    "prose": r"(.* )?(comment|note|remark|description|text|review|feedback)s?",
    "survey weight": (
        r"(.* )?(survey|svy|sampling|design|case|person|household|hh|respondent|rim|raking|raked"
        r"|expansion|replicate|population|pop|post ?strat\w*|analysis|p|f) ?(weight|wgh?t|wt)s?"
        r"( ?\d+)?|fnlwgt|finalwgt|wtfinl|wtssall|perwt|pspwght|dweight|anweight|pwgtp|wgtp"
        r"|wt(int|mec)\dyr|llcpwt|weight(ing)? factor"
    ),
    # It may as well be that of a body or a parcel.
    "weight": r"((final|sample|row|obs|main) ?)?(weight|wgh?t|wt|gewicht|poids|peso)s?( ?w?\d+)?",
    "measure": r"(.* )?(height|length|width|depth|diameter|volume|mass|bmi|carat|kg|lbs?)( .*)?",
    "amount": (
        r"(.* )?(profit|margin|revenue|sales|spend|spent|amount|cost|loss|gain|pnl|net|total"
        r"|balance|value|[cl]tv|clv|turnover|income|purchase|payment|charge|order|claim)s?( .*)?"
    ),
    "name": r"(.* )?(name|title|label|country|city|state|company|player|product|nom|nombre)",
    "private": (
        r"(.* )?(e ?mail|mail|phone|telephone|tel|mobile|address|ssn|passport|iban|card|password"
        r"|token|secret|ip)( .*)?"
    ),
}


def is_named(name: str, what: str) -> bool:
    """``what`` is a key of the patterns above."""
    return re.fullmatch(_PATTERNS[what], _words_of(name)) is not None


@lru_cache(256)
def _words_of(name: str) -> str:
    letters = unicodedata.normalize("NFKD", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    bare = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", letters))
    return " ".join(re.findall(r"[^\W_]+", bare.lower()))
