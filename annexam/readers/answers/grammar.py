"""What a typed answer may look like, as data that the grader and the HTML sheet (templates/number.js) both run.

The text is lower-cased and passed through the rules in order. A rule has a `pattern` and one of: `rewrite`, which
replaces every match; `form`, which accepts the text; `reason`, which refuses it. A rule marked `whole` applies only
where a whole number is asked, and one marked `probability` only where the answer lies between 0 and 1. Patterns keep
to what Python and JavaScript read alike: no shorthand classes, no lookbehind and no flags.
"""

from __future__ import annotations

import re
from typing import Any

from annexam.calculation.model import OPTION_LETTERS
from annexam.limits import LINE_LENGTH, NUMBER_LENGTH

GrammarRule = dict[str, Any]


def python_replacement(replacement: str) -> str:
    """Return a rule's replacement, in which $1 is a group as in JavaScript, in the form that `re.sub` takes."""
    return re.sub(r"\$([0-9])", r"\\g<\1>", replacement)


def _rewrite(pattern: str, replacement: str) -> GrammarRule:
    return {"pattern": pattern, "rewrite": replacement}


def _refuse(pattern: str, reason: str) -> GrammarRule:
    return {"pattern": pattern, "reason": reason}


INVISIBLE = r"[\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff]"
A_DATE = "This is a date. A spreadsheet may have changed what was typed. Write it as a decimal."
_TOO_LONG = "This is too long to be one answer."
_SEVERAL = "This looks like more than one number. Give just one."
_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
# Full-width, Arabic, Persian, Devanagari and Bengali zeros.
_ZEROS = (0xFF10, 0x660, 0x6F0, 0x966, 0x9E6)
_QUOTES = "\"'`‘’“”„«»$"

# How NumPy, PyTorch, TensorFlow and JAX print a value: `tensor(0.5, grad_fn=<AddBackward0>)`.
PRINTED_KEYWORDS = r", *(?:dtype|grad_fn|device|requires_grad|shape|weak_type) *=.*\)"
PRINTED_TYPE = r"(?:[a-z]+\.)?(?:float[0-9]*|double|u?int[0-9]+|tensor|array|matrix|decimal)"
# A remark on precision, such as "rounded" or "to 4 d.p."
HEDGE = (
    r"(?:approx(?:imately)?|roughly|rounded(?: off)?|"
    r"(?:rounded |correct )?(?:(?:to )?[0-9]|to (?:two|three|four|five|six)) ?"
    r"(?:d\.? ?p|s\.? ?f|decimals|decimal places))\.?"
)
_DECIMAL = "[+-]?(?:[0-9]+[.]?|[0-9]*[.,](?:[0-9]+|(?:[0-9]{3} )+[0-9]{1,3}))(?:e[+-]?[0-9]+)?"

_TIDY = [
    _rewrite(INVISIBLE, ""),
    _rewrite(r"[\t-\r \u0085\u00a0\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+", " "),
    _rewrite("#.*", ""),
    _rewrite("[．。٫]", "."),
    _rewrite(PRINTED_KEYWORDS, ")"),
    _rewrite("<tf.tensor:.*numpy=(.*)>", "$1"),
]
_UNWRAP = [
    _rewrite(f"^[ {_QUOTES}]+|[ {_QUOTES}.,;…]+$", ""),
    _rewrite(r"^\*\*(.*)\*\*$", "$1"),
    _rewrite(rf"^{PRINTED_TYPE} ?\((.*)\)$", "$1"),
    _rewrite(r"^\[+ ?([^\[\] ]+) ?\]+$|^'(.*)'$", "$1$2"),
    _rewrite(r"^[(\[{] ?([^ ]|[^ ].*[^ ]) ?[)\]}]$", "$1"),
]

_NUMBER = [
    _refuse(rf"^(?:[^\n]|\n){{{LINE_LENGTH + 1}}}", _TOO_LONG),
    *_TIDY,
    # A raised digit is a power. Unicode's own normal form would turn 0.5² into 0.52.
    _rewrite(f"([⁺⁻]?[{_SUPERSCRIPTS}]+)", "^$1"),
    *(
        _rewrite(f"[{_SUPERSCRIPTS[digit]}{''.join(chr(zero + digit) for zero in _ZEROS)}]", str(digit))
        for digit in range(10)
    ),
    _rewrite(r"[\u2010-\u2015\u2212\u207b\ufe63\uff0d]", "-"),
    _rewrite("[＋⁺]", "+"),
    _rewrite("，", ","),
    _rewrite("[／⁄∕]", "/"),
    # Word makes these of 1/4, 1/2 and 3/4 as they are typed. The space keeps 1½ from becoming 11/2.
    *(_rewrite(sign, f" {fraction}") for sign, fraction in {"¼": "1/4", "½": "1/2", "¾": "3/4"}.items()),
    _rewrite(r"[≈≃≅~＝→⇒]|[-=]>|\\approx|^ ?(?:approximately|approx\.?|about|around|roughly|circa|ca\.)", "="),
    _refuse(r"[0-9][ ,(]*or[^a-z]", _SEVERAL),
    # Of "0.4*0.55 = 0.22" only the last number counts. "<= 0.22" is no such thing.
    _rewrite("^(?:.*[^<>!])?=", ""),
    _refuse(f"^.{{{NUMBER_LENGTH + 1}}}", _TOO_LONG),
    _rewrite(rf" ?\({HEDGE}\)|,? {HEDGE} ?$", ""),
    *_UNWRAP,
    _rewrite(r"^([+-]) ?\(([0-9.,/]+)\)$", "$1$2"),
    _rewrite("^([+-]) ", "$1"),
    _rewrite(r"^([+-]?)10 ?\^", "$11*10^"),
    _rewrite(r" ?(?:[*x×·⋅]|\\times|\\cdot) ?10 ?(?:\^|\*\*) ?[({]? ?([+-]?) ?([0-9]+) ?[)}]?$", "e$1$2"),
    _rewrite(r" ?e ?([+-]?) ?([0-9]+)$", "e$1$2"),
    _rewrite(" ?/ ?", "/"),
    # A raised point. Powers of ten, where it means "times", are gone by now.
    _rewrite("^([+-]?[0-9]+)[·⋅∙]([0-9]+(?:e[+-]?[0-9]+| ?%)?)$", "$1.$2"),
    _rewrite(r" ?(?:\\?%|％|per ?cent)$", "%"),
    {"pattern": f"^{_DECIMAL}%$", "form": "percentage", "probability": True},
    {"pattern": r"^[+-]?[1-9][0-9]{0,2}(?:(?:[, '’][0-9]{3})+|(?:\.[0-9]{3}){2,})$", "form": "count", "whole": True},
    {
        "pattern": r"^[+-]?[1-9][0-9]{0,2}\.(?!000)[0-9]{3}$",
        "reason": "A whole number is asked, and this dot could mark thousands or decimals. Write the digits alone.",
        "whole": True,
    },
    {"pattern": f"^{_DECIMAL}$", "form": "decimal"},
    _refuse("^[+-]?[0-9]+/[+-]?0+$", "A fraction cannot have 0 below the line."),
    {"pattern": "^[+-]?[0-9]+/[+-]?[0-9]+$", "form": "fraction"},
    _refuse("^[+-]?(?:nan|inf|infinity|∞)$", "This is not a finite number."),
    _refuse("%$", "Write a plain number, such as 0.25, and not a percentage."),
    _refuse(
        "^(?:[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{1,2}[./][0-9]{1,2}[./][0-9]{4}|[0-9]{1,2}-[a-z]{3}$)",
        A_DATE,
    ),
    _refuse("^[+-]?[0-9.,]*[0-9](?:[,;]? | and |;)[+-]?[.]?[0-9][-0-9.,; ]*$", _SEVERAL),
    _refuse("^[+-]?[0-9][0-9.,_']*$", "Write the digits with one decimal mark and no other separator."),
    _refuse("[*/^(×·]|[0-9] ?[+-]", "This is a calculation. Work it out and give the number."),
    _refuse("", "This is not a number. Write one number, such as -0.25."),
]

_CHOICE = [
    *_TIDY,
    _rewrite("^.*=", ""),
    _rewrite("!", ""),
    *_UNWRAP,
    _rewrite(r"^np\.(true|false)_$", "$1"),
    _rewrite("^(?:an? |the )?(?:logical )?(.*)[ -](?:gate|function)$", "$1"),
    _rewrite("([a-z])[ _-](?=[a-z0-9])", "$1"),
    _rewrite("^(?:y|true|1)$", "yes"),
    _rewrite("^(?:n|false|0)$", "no"),
    _rewrite(r"^[+＋](?:ve)?$", "positive"),
    _rewrite(r"^[-\u2010-\u2015\u2212](?:ve)?$", "negative"),
    _rewrite("^(?:ex|exclusive)(n?or)$", "x$1"),
]

_LETTER = f"[{OPTION_LETTERS.lower()}]"
_OPTIONS = [
    _refuse(rf"^(?:[^\n]|\n){{{LINE_LENGTH + 1}}}", _TOO_LONG),
    *_TIDY,
    *(_rewrite(chr(ord(letter) + 0xFEE0), letter) for letter in OPTION_LETTERS.lower()),
    _rewrite(r"^(?:[ =:]|(?:the|my|right|correct|answers?|options?|choices?|letters?|is|are|both|only)(?![a-z]))+", ""),
    # "B) the gradient vanishes" is B, unless another letter stands among the words. "a unit" is no letter.
    _rewrite(
        rf"^[(\[]?({_LETTER})(?:[.):\]]| [-–—]| because| since) (?=.*[a-z]{{4}})"
        rf"(?!(?:.*[^a-z0-9_])?(?:[{OPTION_LETTERS[1:].lower()}](?![a-z0-9_])|a(?![a-z0-9_]| [a-z0-9]))).*$",
        "$1",
    ),
    _rewrite(r"(^|[^a-z])(?:and|options?|only)(?![a-z])", "$1"),
    _rewrite(rf"[ ,;.&+*()\[\]{{}}（），、；{_QUOTES}]", ""),
    {"pattern": f"^{_LETTER}+$", "form": "letters"},
]

GRAMMAR: dict[str, Any] = {
    "number": _NUMBER,
    "choice": _CHOICE,
    # Rewrites the answer to a multiple-choice question as its letters alone.
    "options": _OPTIONS,
    "notOneOption": "Choose one letter, from A to ",
    "notOptions": "Write letters, such as A, C. They go from A to ",
    # What may stand for the one choice that starts with it. "no" is not the beginning of NOR.
    "beginning": "^(?!no$|yes$)[a-z]{2,}$",
    # What a question of yes or no is about, in its step's name, and the words that say yes or no with it.
    "subject": "^(?:is_)?([a-z]{3,}(?:_[a-z]{3,})*)(?:_?[0-9]+|_[a-z][0-9]*)*$",
    "aboutSubject": "^(?:it)?(?:is)?(not|non|in|un)?(?:linearly)?(not|non|in|un)?$",
    "longestChoice": NUMBER_LENGTH,
    "notAChoice": "Write one of: ",
}
