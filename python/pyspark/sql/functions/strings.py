"""Text, patterns and encodings."""

from __future__ import annotations

from functools import partial

from .._expressions import sql
from ..column import Column, unpacked
from ._define import Arg, Args, argument, binary, call, random_call, unary, value, variadic

_of_text = partial(unary, keyword="str")

upper, lower, initcap, length = map(unary, ("upper", "lower", "initcap", "length"))
ucase, lcase, char_length, character_length = map(_of_text, ("ucase", "lcase", "char_length", "character_length"))
bit_length, octet_length, ascii, char = map(unary, ("bit_length", "octet_length", "ascii", "char"))
chr = unary("chr", "n")
base64, unbase64, soundex, quote = map(unary, ("base64", "unbase64", "soundex", "quote"))
from_base32, to_base32 = map(unary, ("from_base32", "to_base32"))
url_decode, url_encode, try_url_decode = map(_of_text, ("url_decode", "url_encode", "try_url_decode"))
is_valid_utf8, make_valid_utf8 = map(_of_text, ("is_valid_utf8", "make_valid_utf8"))
validate_utf8, try_validate_utf8 = map(_of_text, ("validate_utf8", "try_validate_utf8"))
contains, jaro_winkler_similarity = map(binary("left", "right"), ("contains", "jaro_winkler_similarity"))
startswith = binary("str", "prefix")("startswith")
endswith = binary("str", "suffix")("endswith")
find_in_set = binary("str", "str_array")("find_in_set")
repeat = binary("col", "n")("repeat")
left, right = map(binary("str", "len"), ("left", "right"))
regexp, regexp_like, rlike = map(binary("str", "regexp"), ("regexp", "regexp_like", "rlike"))
regexp_count, regexp_substr = map(binary("str", "regexp"), ("regexp_count", "regexp_substr"))
to_char, to_varchar = map(binary("col", "format"), ("to_char", "to_varchar"))
to_number, try_to_number = map(binary("col", "format"), ("to_number", "try_to_number"))
concat = variadic("concat")


def elt(*inputs: Arg) -> Column:
    return call("elt", *inputs)


def printf(format: Arg, *cols: Arg) -> Column:
    return call("printf", format, *cols)


def concat_ws(sep: object, *cols: Args) -> Column:
    return call("concat_ws", value(sep), *unpacked(cols))


def format_string(format: object, *cols: Arg) -> Column:
    return call("format_string", value(format), *cols)


def format_number(col: Arg, d: object) -> Column:
    return call("format_number", col, value(d))


def encode(col: Arg, charset: object) -> Column:
    return call("encode", col, value(charset))


def decode(col: Arg, charset: object) -> Column:
    return call("decode", col, value(charset))


def to_binary(col: Arg, format: Arg | None = None) -> Column:
    return call("to_binary", col, optional=[format])


def try_to_binary(col: Arg, format: Arg | None = None) -> Column:
    return call("try_to_binary", col, optional=[format])


def _trimmed(function: str, side: str, col: Arg, characters: Arg | None) -> Column:
    if characters is None:
        return call(function, col)
    return Column(sql(f"trim({side} ", argument(characters), " FROM ", argument(col), ")"))


def trim(col: Arg, trim: Arg | None = None) -> Column:
    return _trimmed("trim", "BOTH", col, trim)


def ltrim(col: Arg, trim: Arg | None = None) -> Column:
    return _trimmed("ltrim", "LEADING", col, trim)


def rtrim(col: Arg, trim: Arg | None = None) -> Column:
    return _trimmed("rtrim", "TRAILING", col, trim)


def btrim(str: Arg, trim: Arg | None = None) -> Column:
    return call("btrim", str, optional=[trim])


def lpad(col: Arg, len: Arg, pad: object) -> Column:
    return call("lpad", col, len, value(pad))


def rpad(col: Arg, len: Arg, pad: object) -> Column:
    return call("rpad", col, len, value(pad))


def substring(str: Arg, pos: Arg, len: Arg) -> Column:
    return call("substring", str, pos, len)


def substr(str: Arg, pos: Arg, len: Arg | None = None) -> Column:
    return call("substr", str, pos, optional=[len])


def substring_index(str: Arg, delim: object, count: int) -> Column:
    return call("substring_index", str, value(delim), count)


def overlay(src: Arg, replace: Arg, pos: Arg, len: Arg = -1) -> Column:
    return call("overlay", src, replace, pos, len)


def instr(str: Arg, substr: object, start: Arg | None = None, occurrence: Arg | None = None) -> Column:
    start = 1 if start is None and occurrence is not None else start
    return call("instr", str, value(substr), optional=[start, occurrence])


def locate(substr: object, str: Arg, pos: int = 1) -> Column:
    return call("locate", value(substr), str, pos)


def position(substr: Arg, str: Arg, start: Arg | None = None) -> Column:
    return call("position", substr, str, optional=[start])


def replace(src: Arg, search: Arg, replace: Arg | None = None) -> Column:
    return call("replace", src, search, optional=[replace])


def translate(srcCol: Arg, matching: object, replace: object) -> Column:
    return call("translate", srcCol, value(matching), value(replace))


def mask(
    col: Arg,
    upperChar: Arg | None = None,
    lowerChar: Arg | None = None,
    digitChar: Arg | None = None,
    otherChar: Arg | None = None,
) -> Column:
    given = zip((upperChar, lowerChar, digitChar, otherChar), ("X", "x", "n", None))
    return call("mask", col, *(value(default) if it is None else it for it, default in given))


def levenshtein(left: Arg, right: Arg, threshold: int | None = None) -> Column:
    return call("levenshtein", left, right, optional=[threshold])


def split(str: Arg, pattern: object, limit: Arg = -1) -> Column:
    return call("split", str, value(pattern), optional=[None if isinstance(limit, int) and limit == -1 else limit])


def split_part(src: Arg, delimiter: Arg, partNum: Arg) -> Column:
    return call("split_part", src, delimiter, partNum)


def sentences(string: Arg, language: Arg | None = None, country: Arg | None = None) -> Column:
    return call("sentences", string, *(value("") if part is None else part for part in (language, country)))


def like(str: Arg, pattern: Arg, escapeChar: Column | None = None) -> Column:
    return call("like", str, pattern, optional=[escapeChar])


def ilike(str: Arg, pattern: Arg, escapeChar: Column | None = None) -> Column:
    return call("ilike", str, pattern, optional=[escapeChar])


def regexp_extract(str: Arg, pattern: object, idx: int) -> Column:
    return call("regexp_extract", str, value(pattern), idx)


def regexp_extract_all(str: Arg, regexp: Arg, idx: Column | int | None = None) -> Column:
    return call("regexp_extract_all", str, regexp, optional=[idx])


def regexp_instr(str: Arg, regexp: Arg, idx: Column | int | None = None) -> Column:
    return call("regexp_instr", str, regexp, optional=[idx])


def regexp_replace(string: Arg, pattern: object, replacement: object, position: Column | int | None = None) -> Column:
    return call("regexp_replace", string, value(pattern), value(replacement), optional=[position])


def parse_url(url: Arg, partToExtract: Arg, key: Arg | None = None) -> Column:
    return call("parse_url", url, partToExtract, optional=[key])


def try_parse_url(url: Arg, partToExtract: Arg, key: Arg | None = None) -> Column:
    return call("try_parse_url", url, partToExtract, optional=[key])


def randstr(length: Column | int, seed: int | None = None) -> Column:
    return random_call("randstr", length, seed=seed)


def _cipher(function: str, input: Arg, key: Arg, mode: Arg | None, padding: Arg | None, *rest: Arg | None) -> Column:
    defaults = ["GCM", "DEFAULT", "", ""]
    given = [value(default) if arg is None else arg for arg, default in zip([mode, padding, *rest], defaults)]
    return call(function, input, key, *given)


def aes_encrypt(
    input: Arg,
    key: Arg,
    mode: Arg | None = None,
    padding: Arg | None = None,
    iv: Arg | None = None,
    aad: Arg | None = None,
) -> Column:
    return _cipher("aes_encrypt", input, key, mode, padding, iv, aad)


def aes_decrypt(
    input: Arg, key: Arg, mode: Arg | None = None, padding: Arg | None = None, aad: Arg | None = None
) -> Column:
    return _cipher("aes_decrypt", input, key, mode, padding, aad)


def try_aes_decrypt(
    input: Arg, key: Arg, mode: Arg | None = None, padding: Arg | None = None, aad: Arg | None = None
) -> Column:
    return _cipher("try_aes_decrypt", input, key, mode, padding, aad)
